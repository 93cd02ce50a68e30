"""The HTTP service, and the page that uses it. Needs the `web` extra."""
