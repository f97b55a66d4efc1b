"""The one training loop: data, network, optimizer, resume, steps."""

import json
import logging
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor

from weakloc.atomic import write_text
from weakloc.data.loading import TrainingBatches
from weakloc.data.packed import open_images
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError, within
from weakloc.methods.base import Method
from weakloc.models import checkpoint
from weakloc.plan.jobs import TrainJob
from weakloc.progress import progress
from weakloc.training import device, optimizer, passes, provenance, state
from weakloc.training.group import Group, joined

log = logging.getLogger(__name__)
SAVE_SECONDS = 120
LOG_STEPS = 50  # at most; the losses are read back from the device only this often


class Diverged(WeaklocError):
    """Trying again would end the same way."""


class Interrupted(WeaklocError):
    """The state is saved, and the same command carries on."""


def train(job: TrainJob) -> None:
    recipe, hardware = job.recipe, device.select()
    with within(job.name), joined(hardware.device) as group:
        checkpoint.check_code(recipe.method, job.code)
        pack, rows = open_images(job.images)
        torch.manual_seed(job.seed)
        network = checkpoint.build(recipe, len(pack.classes), job.weights, bool((pack.sole_labels(rows) < 0).any()))
        if job.start_from and recipe.start_from:
            checkpoint.start_from(network, job.start_from, recipe.start_from.skip)
        began = time.monotonic()
        hardware.place(network).prepare(pack, rows, job.reads)
        done, seen = state.Progress(seconds=time.monotonic() - began), 0
        if settings := recipe.train:
            images = ResizedImages(pack, rows, settings.augment.resize)
            batches = TrainingBatches(
                images,
                recipe.size,
                settings,
                job.seed,
                network.order,
                network.normalize,
                hardware.device,
                group.rank,
                group.size,
            )
            log.info("Training %s on %s: %d steps on %s", job.name, pack.title, batches.steps, hardware.describe())
            done = fit(network, batches, hardware, job.unfinished, recipe.resources.images_per_pass, done.seconds)
            seen = batches.steps * settings.batch

        if group.writes:
            run = provenance.describe(job, pack.title, hardware.describe(), done.seconds)
            run |= {"processes": group.size, "passes": done.passes, "images_seen": seen}
            write_text(job.output.with_name("run.json"), json.dumps(run, indent=1))
            write_text(job.output.with_name("curve.json"), json.dumps(done.curve, indent=1))
            checkpoint.save(job.output, network, recipe, pack.classes, run)
            job.unfinished.unlink(missing_ok=True)


def fit(
    network: Method,
    batches: TrainingBatches,
    hardware: device.Hardware,
    unfinished: Path,
    images_per_pass: int | None = None,
    seconds_spent: float = 0,
) -> state.Progress:
    """Train to the end, from the state in `unfinished` if there is one."""
    group = Group(batches.rank, batches.world)
    updater = optimizer.build(network, batches.settings)
    done = state.restore(unfinished, network, updater)
    if done.step:
        log.info("Resuming at step %d", done.step)
    network.train()
    choices = passes.allowed(batches.settings.batch // group.size, images_per_pass)
    if hardware.device.type == "cuda":
        choices = group.most(passes.fewest_that_fit(network, next(batches.starting_at(done.step)), choices, hardware))
    done.passes, model = choices[0], group.synchronized(network, hardware.device)
    pending: list[dict[str, Tensor]] = []
    saved = time.monotonic()
    began = saved - done.seconds - seconds_spent
    with _stop_request() as stop, progress(label="Training", initial=done.step, total=batches.steps) as bar:
        for batch in batches.starting_at(done.step):
            torch.manual_seed(batches.model_seed(done.step))
            factor = optimizer.rate_factor(batches.settings, done.step, batches.steps_per_epoch)
            optimizer.set_rate(updater, factor)
            pending.append(passes.backward(model, batch, done.passes, hardware))
            updater.step()
            updater.zero_grad()
            done.step += 1
            bar.update()

            stopping, overdue = group.most(stop.is_set(), time.monotonic() - saved > SAVE_SECONDS)
            finished = done.step == batches.steps
            saving = (stopping or overdue) and not finished
            if saving or finished or done.step % min(LOG_STEPS, batches.steps_per_epoch) == 0:
                means = _finite_means(pending, done.step, group)
                done.seconds, pending = time.monotonic() - began, []
                position = {"step": done.step, "epoch": done.step / batches.steps_per_epoch}
                done.curve.append(position | {"lr": batches.settings.lr * factor, "seconds": done.seconds} | means)
                bar.set_postfix(means, refresh=False)
                log.debug("%s", json.dumps(done.curve[-1]))
            if saving or finished:
                _check_weights(network, done.step)
            if saving:
                if group.writes:
                    state.save(unfinished, network, updater, done)
                group.wait()
                saved = time.monotonic()
                if stopping:
                    raise Interrupted(f"stopped at step {done.step} of {batches.steps}. The same command carries on")
    return done


def _finite_means(pending: list[dict[str, Tensor]], step: int, group: Group) -> dict[str, float]:
    names = dict.fromkeys(name for terms in pending for name in terms)  # a method's stages may log different terms
    stacked = {name: torch.stack([terms[name] for terms in pending if name in terms]) for name in names}
    series = {name: group.mean(values).tolist() for name, values in stacked.items()}
    for offset, loss in enumerate(series["loss"]):
        if not math.isfinite(loss):
            terms = ", ".join(f"{name} {value.item():g}" for name, value in pending[offset].items())
            raise Diverged(
                f"the loss is not finite at step {step - len(pending) + offset + 1} ({terms}). Lower train.lr"
            )
    return {name: sum(values) / len(values) for name, values in series.items()}


def _check_weights(network: Method, step: int) -> None:
    """The last update comes after the last loss, so a finite loss does not vouch for it."""
    for name, tensor in network.state_dict().items():
        if not tensor.isfinite().all():
            raise Diverged(f"{name} is not finite after step {step}. Lower train.lr")


@contextmanager
def _stop_request() -> Iterator[threading.Event]:
    """SIGTERM (Slurm's warning) and Ctrl-C ask the loop to save and stop."""
    stop = threading.Event()
    signals = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
