"""The one training loop."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState

from weatherglass.errors import WeatherglassError
from weatherglass.inference.model_file import Device
from weatherglass.networks.meformer import MeFormer
from weatherglass.networks.scout import Scout
from weatherglass.training.feed import Batches, Feed
from weatherglass.training.optimizers import learning_rate, make_optimizer
from weatherglass.training.pack import load_corpus, starting_network
from weatherglass.training.recipe import Recipe
from weatherglass.training.remembering import remember_frozen
from weatherglass.training.run_folder import RunFolder, Standing
from weatherglass.training.tasks import TASKS

SAVE_EVERY_SECONDS = 60

Watcher = Callable[[Standing, float], None]  # told the standing and the share done at each step


def train(
    recipe: Recipe,
    folder: Path,
    device: Device = "auto",
    watcher: Watcher | None = None,
    threads: int | None = None,
) -> Standing:
    """Run the recipe to its end, going on from `folder`'s last checkpoint if it has one."""
    if device == "cuda" and not torch.cuda.is_available():
        raise WeatherglassError("PyTorch finds no CUDA device")
    on_gpu = device != "cpu" and torch.cuda.is_available()
    fast_math = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    accelerator = Accelerator(
        cpu=not on_gpu,
        mixed_precision="bf16" if fast_math or recipe.bfloat16 else "no",
        # An ablation, or a library's encoder, may hold layers that no loss reaches.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    torch.backends.cudnn.benchmark = True
    if threads:
        torch.set_num_threads(threads)

    run = RunFolder(folder, recipe)
    checkpoint = run.load_last()
    standing = checkpoint.standing if checkpoint else Standing()
    if standing.finished:
        return standing
    torch.manual_seed(recipe.seed)
    network = checkpoint.weights.network() if checkpoint else starting_network(recipe)
    if isinstance(network, MeFormer | Scout):
        network.backbone.freeze(recipe.frozen_share)
        if recipe.cache_frozen:
            remember_frozen(network.backbone)
    network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = make_optimizer(network, recipe, on_gpu)
    if checkpoint:
        optimizer.load_state_dict(optimizer.state_dict() | {"state": checkpoint.optimizer_state})
    model, stepper = accelerator.prepare(network, optimizer)

    task = TASKS[recipe.task](recipe, network.settings)
    with accelerator.main_process_first():  # which fills the teacher's cache for the others
        training, held_out = load_corpus(recipe, network).split(recipe.validation_share)
    steps = recipe.steps
    if recipe.epochs:
        seen_at_once = recipe.batch_size * accelerator.num_processes
        steps = math.ceil(recipe.epochs * len(training.examples) / seen_at_once)
    batches = Batches(task, training, held_out, accelerator.process_index, steps)
    feed = Feed(batches, standing.step, accelerator.device)

    def validate() -> None:
        network.eval()
        with torch.no_grad():
            figures = task.validate(network, feed.validation())
        network.train()
        if not math.isfinite(figures["score"]):
            raise WeatherglassError("training diverged: lower learning_rate, and choose another -o")
        standing.history.append({"step": standing.step, "seconds": standing.seconds, **figures})
        if accelerator.is_main_process and standing.best is standing.history[-1]:
            run.save_best(network, standing.best)

    def save() -> float:
        if accelerator.is_main_process:
            run.save_last(network, optimizer, standing)
        return standing.seconds

    def share_done() -> float:
        """By steps or by time, whichever is further, so that a time budget ends cooled too."""
        return max(standing.step / steps, standing.seconds / 60 / (recipe.minutes or math.inf))

    saved = save()
    if not standing.history:  # so that the best is never worse than the start
        validate()
    network.train()
    origin = time.monotonic() - standing.seconds
    for batch in feed.training():
        # Seeded by the step, so that dropout and sampling repeat in a resumed run.
        torch.manual_seed(hash((recipe.seed, accelerator.process_index, standing.step)))
        rate = learning_rate(recipe, share_done(), steps)
        for group in optimizer.param_groups:
            group["lr"] = rate * group["rate"]
        accelerator.backward(task.loss(model, batch))
        accelerator.clip_grad_norm_(network.parameters(), 1)
        stepper.step()
        stepper.zero_grad()

        standing.step += 1
        standing.seconds = time.monotonic() - origin
        if accelerator.num_processes > 1:  # all must agree on the schedule and on the end
            clock = torch.tensor(standing.seconds, device=accelerator.device)
            standing.seconds = float(accelerator.reduce(clock, "mean"))
        done = share_done()
        standing.finished = done >= 1
        due = standing.finished or standing.step % recipe.validate_every == 0
        if due:
            validate()
        if due or standing.seconds > saved + SAVE_EVERY_SECONDS:
            saved = save()
        if watcher and accelerator.is_main_process:
            watcher(standing, done)
        if standing.finished:
            break
    return standing


def part_ways() -> bool:
    """End the group of processes that `accelerate launch` made. Say whether this one led it."""
    state = PartialState()
    state.wait_for_everyone()
    state.destroy_process_group()
    return state.is_main_process
