"""`segment`."""

from weatherglass.cli.batch import Facts, Ray, RayAddress, hire, write_all
from weatherglass.cli.common import (
    DeviceOption,
    Json,
    ModelOption,
    Out,
    Overwrite,
    Paths,
    Threads,
    video_verbs,
)
from weatherglass.cluster.crew import report_progress
from weatherglass.errors import WeatherglassError
from weatherglass.inference.model_file import DEFAULT
from weatherglass.inference.segmenter import Segmenter
from weatherglass.media.encoding import encode, encode_indices
from weatherglass.media.files import write_whole
from weatherglass.media.jobs import Job, plan_outputs
from weatherglass.media.pictures import Picture, read
from weatherglass.media.places import place
from weatherglass.media.suffixes import SUFFIXES, is_video

OVERLAY = ".overlay.jpg"


def segment(
    paths: Paths,
    out: Out,
    model: ModelOption = DEFAULT,
    overwrite: Overwrite = False,
    as_json: Json = False,
    device: DeviceOption = "auto",
    threads: Threads = None,
    ray: Ray = False,
    ray_address: RayAddress = None,
) -> None:
    """Write each street scene's class map, and the scene tinted by class."""
    folder = place(out)
    if SUFFIXES.get(folder.suffix.lower(), "PNG") != "PNG" and not folder.is_dir():
        raise WeatherglassError(f"a class map is a PNG: name it so, not {folder.name}")
    format = None if is_video(folder) and not folder.is_dir() else "png"
    jobs = plan_outputs(list(map(place, paths)), folder, format, companion=OVERLAY)
    crew = hire(len(jobs), device, threads, ray, ray_address)
    shared = crew.load(Segmenter.load, model)

    def write(job: Job) -> Facts:
        segmenter = shared.here
        if is_video(job.source):
            written = video_verbs().overlay(job.source, job.output, segmenter, report_progress)
            return {"dropped": written.dropped}
        classes = segmenter(rgb := read(job.source).rgb)
        overlay = job.output.with_suffix(OVERLAY)
        if overwrite or not overlay.exists():
            write_whole(overlay, encode(Picture(segmenter.overlay(rgb, classes)), "JPEG"))
        write_whole(job.output, encode_indices(classes))  # last, as it marks the job done
        return {"overlay": str(overlay), "classes": segmenter.classes}

    write_all(write, jobs, "Segmenting", crew, overwrite, as_json)
