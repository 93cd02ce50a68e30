"""Estimate, remove and render the weather in pictures."""

import lazy_loader

# The names are in __init__.pyi, and each is imported at its first use, so commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
