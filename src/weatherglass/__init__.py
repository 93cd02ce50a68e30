"""Estimate, remove and render the weather in pictures."""

from weatherglass.api import estimate, render, restore
from weatherglass.conditions import CONDITIONS
from weatherglass.errors import ModelError, PictureError, WeatherglassError
from weatherglass.inference.estimator import Condition, Estimator, Report
from weatherglass.inference.restorer import Restorer

__all__ = [
    "CONDITIONS",
    "Condition",
    "Estimator",
    "ModelError",
    "PictureError",
    "Report",
    "Restorer",
    "WeatherglassError",
    "estimate",
    "render",
    "restore",
]
