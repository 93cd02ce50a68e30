"""What differs between tasks: the samples, the loss and the validation score."""

from weatherglass.training.tasks.base import Task
from weatherglass.training.tasks.cleaner import CleanerTask
from weatherglass.training.tasks.estimator import EstimatorTask
from weatherglass.training.tasks.scout import ScoutTask
from weatherglass.training.tasks.segmenter import SegmenterTask

TASKS: dict[str, type[Task]] = {
    "estimator": EstimatorTask,
    "scout": ScoutTask,
    "cleaner": CleanerTask,
    "segmenter": SegmenterTask,
}
