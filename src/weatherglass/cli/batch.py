"""Choosing who works through a command's inputs, and showing how far they are."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Annotated, Any

import typer

from weatherglass.cli.common import Failures, printable, progress_bar, tell
from weatherglass.cluster.crew import LEAST_AT_ONCE, MOST_AT_ONCE, Crew, Item, Result
from weatherglass.errors import PictureError
from weatherglass.inference.model_file import Device
from weatherglass.media.files import sweep_drafts
from weatherglass.media.jobs import Job
from weatherglass.media.suffixes import is_video

NAMED_SKIPS = 100  # the rest are only counted

Ray = Annotated[bool, typer.Option("--ray", help="Spread the work with Ray.")]
RayAddress = Annotated[
    str | None, typer.Option(help="A cluster's HOST:PORT, or auto. Default: start Ray here.")
]
Facts = dict[str, Any]


def hire(
    count: int,
    device: Device,
    threads: int | None,
    ray: bool = False,
    address: str | None = None,
    most: int = MOST_AT_ONCE,
) -> Crew:
    """For `count` inputs, of which one process may have about `most` in hand."""
    if not (ray or address):
        return Crew.fitting(count, device, threads, most)
    from weatherglass.cluster.ray_crew import RayCrew

    if device == "cuda":
        return RayCrew(2 * most, device, threads or 1, address)
    return RayCrew(LEAST_AT_ONCE, "cpu", threads or 1, address)


def each(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    activity: str,
    crew: Crew | None = None,
    slow: bool = False,
) -> Iterator[tuple[Item, Result | PictureError]]:
    """Each item with its outcome, in order, under a progress bar."""
    done = 0

    def listen(number: int, share: float) -> None:
        if bar and number == done:
            bar.update(row, completed=done + share)

    with ExitStack() as stack:
        bar = stack.enter_context(progress_bar()) if slow or len(items) > 1 else None
        if bar:
            row = bar.add_task(activity, total=len(items))
        for pair in zip(items, (crew or Crew()).outcomes(work, items, listen), strict=True):
            yield pair
            done += 1
            listen(done, 0)


def write_all(
    write: Callable[[Job], Facts],
    jobs: list[Job],
    activity: str,
    crew: Crew,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Do the jobs that are left, and say what became of each."""

    def work(job: Job) -> Facts:
        if job.refusal:
            raise PictureError(job.refusal)
        return write(job)

    left = [job for job in jobs if overwrite or not job.done]
    for job in [job for job in jobs if job.done and not overwrite][:NAMED_SKIPS]:
        tell(f"skipped {job.source}: {job.output} exists (--overwrite replaces it)")
    sweep_drafts(job.output for job in jobs)
    failures, slow = Failures(as_json), any(is_video(job.source) for job in left)
    for job, facts in each(work, left, activity, crew, slow):
        if isinstance(facts, PictureError):
            failures.add(job.source, facts)
            continue
        if facts.get("dropped"):
            tell(f"{job.output} does not have its source's {', '.join(facts['dropped'])}")
        if as_json:
            names = {"path": str(job.source), "output": str(job.output)}
            print(json.dumps(names | facts), flush=True)
        else:
            note = f": removed {', '.join(facts.get('removed', ())) or 'nothing'}"
            print(printable(f"{job.source} -> {job.output}{note * ('removed' in facts)}"))
    sweep_drafts(job.output for job in left)  # of any worker that was killed meanwhile
    if len(jobs) > 1:
        written, skipped = len(left) - failures.count, len(jobs) - len(left)
        tell(f"{written} written, {skipped} skipped, {failures.count} failed")
    failures.exit()
