"""The routes. Each parses a form, and calls the library on a worker thread."""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import TypeVar
from urllib.parse import quote

import anyio
import python_multipart  # noqa: F401 (Starlette would miss it only at the first upload)
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from weatherglass.errors import PictureError, TooLargeError, WeatherglassError, describe
from weatherglass.inference.estimator import Estimator
from weatherglass.inference.restorer import Restorer
from weatherglass.inference.segmenter import Segmenter
from weatherglass.media.encoding import encode, encode_edit, encode_indices
from weatherglass.media.pictures import Picture, read
from weatherglass.media.sheets import before_and_after
from weatherglass.media.suffixes import SUFFIXES, format_of
from weatherglass.rendering.parsing import parse_settings, parse_weather
from weatherglass.rendering.pictures import render_picture
from weatherglass.rendering.sample import stormy_sample
from weatherglass.web.guard import Guard, refusal
from weatherglass.web.options import (
    EditOptions,
    EstimateOptions,
    RenderOptions,
    RestoreOptions,
    SegmentOptions,
)

WORKERS = 2  # one decodes or encodes while the other is in the network
MOST_FIELDS = 16
LONGEST_NAME = 200
MEDIA_TYPES = {"PPM": "image/x-portable-anymap", "HEIF": "image/heic"}
A_PICTURE: dict[int | str, dict] = {
    200: {"description": "The picture.", "content": {"image/*": {}}}
}

Options = TypeVar("Options", bound=EstimateOptions)


def make_app(
    estimator: Estimator, restorer: Restorer, segmenter: Segmenter, token: str = "", host: str = ""
) -> FastAPI:
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(
        title="weatherglass", version=version("weatherglass"), docs_url=None, redoc_url=None
    )
    app.add_middleware(Guard, token=token, host=host)
    app.exception_handler(HTTPException)(lambda _, error: refusal(error))
    post_picture = partial(app.post, responses=A_PICTURE, response_class=Response)
    workers = anyio.CapacityLimiter(WORKERS)

    async def answer(
        request: Request, kind: type[Options], work: Callable[[str, bytes, Options], Response]
    ) -> Response:
        try:
            async with request.form(max_files=1, max_fields=MOST_FIELDS) as form:
                given = {**request.query_params, **form}
                fields = {name.replace("-", "_"): value for name, value in given.items()}
                if not isinstance(upload := fields.pop("image", None), UploadFile):
                    raise HTTPException(400, "send the picture as a multipart file named `image`")
                options, name = kind.model_validate(fields), upload.filename or "image"
                async with workers:
                    if await request.is_disconnected():  # such as by a slider that moved on
                        raise ClientDisconnect
                    return await anyio.to_thread.run_sync(
                        lambda: work(name, upload.file.read(), options)
                    )
        except ValidationError as error:
            raise HTTPException(422, describe(error.errors())) from error
        except WeatherglassError as error:
            status = 415 if isinstance(error, PictureError) else 422
            raise HTTPException(
                413 if isinstance(error, TooLargeError) else status, str(error)
            ) from error
        except MemoryError as error:
            raise HTTPException(413, "too large for this machine's memory") from error
        except ClientDisconnect as error:
            raise HTTPException(400, "the request was given up") from error

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Answers at once, however busy the models are."""
        return {"status": "ok"}

    @app.post("/api/estimate", openapi_extra=EstimateOptions.request_body())
    async def estimate(request: Request) -> Response:
        """The weather in a picture, as `weatherglass estimate --json` prints it."""

        def work(name: str, data: bytes, _: EstimateOptions) -> Response:
            return JSONResponse({"path": name, **estimator(data).to_dict()})

        return await answer(request, EstimateOptions, work)

    @post_picture("/api/restore", openapi_extra=RestoreOptions.request_body())
    async def restore(request: Request) -> Response:
        """The picture without its weather. The header `Weatherglass-Removed` lists what went."""

        def work(name: str, data: bytes, options: RestoreOptions) -> Response:
            original = read(data)
            result = restorer.restore_picture(original, options.remove, options.strength)
            shown = (
                before_and_after(original, result.picture) if options.compare else result.picture
            )
            response = _picture(name, data, original, shown, options)
            response.headers["Weatherglass-Removed"] = ",".join(result.removed)
            return response

        return await answer(request, RestoreOptions, work)

    @post_picture("/api/render", openapi_extra=RenderOptions.request_body())
    async def render(request: Request) -> Response:
        """The picture in the weather asked for."""

        def work(name: str, data: bytes, options: RenderOptions) -> Response:
            weather, settings = parse_weather(options.weather), parse_settings(options.set)
            original = read(data)
            result = render_picture(original, weather, options.seed, settings)
            return _picture(name, data, original, result, options)

        return await answer(request, RenderOptions, work)

    @post_picture("/api/segment", openapi_extra=SegmentOptions.request_body())
    async def segment(request: Request) -> Response:
        """A street scene's class map, as a grey PNG."""

        def work(name: str, data: bytes, options: SegmentOptions) -> Response:
            classes = segmenter(rgb := read(data).rgb)
            if not options.overlay:
                return Response(encode_indices(classes), media_type="image/png")
            tinted = Picture(segmenter.overlay(rgb, classes))
            return Response(encode(tinted, "JPEG"), media_type="image/jpeg")

        return await answer(request, SegmentOptions, work)

    @app.get("/sample.jpg", include_in_schema=False)
    def sample() -> Response:
        return Response(_sample(), media_type="image/jpeg")

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


@cache
def _sample() -> bytes:
    return encode(stormy_sample(), "JPEG")


def _picture(
    name: str, data: bytes, original: Picture, result: Picture, options: EditOptions
) -> Response:
    format = format_of(options.format) if options.format else str(original.format)
    file = PureWindowsPath(
        name[-LONGEST_NAME:].replace(":", "_")
    )  # either kind of slash ends a folder
    suffix = file.suffix
    if SUFFIXES.get(suffix.lower()) != format:
        suffix = next(known for known in SUFFIXES if SUFFIXES[known] == format)
    offered = quote(f"{file.stem or 'image'}{suffix}", safe="", errors="replace")
    return Response(
        encode_edit(original, result, format, options.strip_metadata) or data,
        media_type=MEDIA_TYPES.get(format, f"image/{format.lower()}"),
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{offered}"},
    )
