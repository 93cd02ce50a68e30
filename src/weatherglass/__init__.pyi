from .api import estimate, estimate_video, render, render_video, restore, restore_video, segment
from .classes import CLASSES
from .conditions import CONDITIONS
from .errors import ModelError, PictureError, WeatherglassError
from .inference.estimator import Condition, Estimator, Report
from .inference.restorer import Restorer
from .inference.segmenter import Segmenter
from .rendering.datasets.making import make_sample
from .rendering.settings import Settings
from .rendering.transform import RandomWeather

__all__ = [
    "CLASSES",
    "CONDITIONS",
    "Condition",
    "Estimator",
    "ModelError",
    "PictureError",
    "RandomWeather",
    "Report",
    "Restorer",
    "Segmenter",
    "Settings",
    "WeatherglassError",
    "estimate",
    "estimate_video",
    "make_sample",
    "render",
    "render_video",
    "restore",
    "restore_video",
    "segment",
]
