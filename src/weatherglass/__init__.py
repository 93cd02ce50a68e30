"""Estimate, remove and render the weather in pictures."""

from weatherglass.api import estimate, estimate_video, render, render_video, restore, restore_video
from weatherglass.conditions import CONDITIONS
from weatherglass.errors import ModelError, PictureError, WeatherglassError
from weatherglass.inference.estimator import Condition, Estimator, Report
from weatherglass.inference.restorer import Restorer
from weatherglass.rendering.datasets.making import make_sample
from weatherglass.rendering.settings import Settings
from weatherglass.rendering.transform import RandomWeather

__all__ = [
    "CONDITIONS",
    "Condition",
    "Estimator",
    "ModelError",
    "PictureError",
    "RandomWeather",
    "Report",
    "Restorer",
    "Settings",
    "WeatherglassError",
    "estimate",
    "estimate_video",
    "make_sample",
    "render",
    "render_video",
    "restore",
    "restore_video",
]
