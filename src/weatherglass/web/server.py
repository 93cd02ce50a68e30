"""Listening: on loopback for anyone on this machine, and beyond it only with a token."""

import ipaddress
import socket

import uvicorn
from starlette.types import ASGIApp

from weatherglass.errors import WeatherglassError

SHORTEST_TOKEN = 12


def listen(host: str, port: int, token: str) -> socket.socket:
    if token and (len(token) < SHORTEST_TOKEN or not token.isascii() or not token.isprintable()):
        raise WeatherglassError(f"a token needs at least {SHORTEST_TOKEN} ASCII characters")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not token and not ipaddress.ip_address(address[0]).is_loopback:
            raise WeatherglassError(
                f"other machines could reach {host}: set WEATHERGLASS_TOKEN, or give --token"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise WeatherglassError(f"cannot listen on {host}, port {port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def run(app: ASGIApp, listener: socket.socket) -> None:
    config = uvicorn.Config(app, log_level="warning", ws="none", server_header=False)
    uvicorn.Server(config).run([listener])
