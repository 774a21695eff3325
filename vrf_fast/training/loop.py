"""Trains a model from annotated tracks."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from vrf_fast.config import check_device
from vrf_fast.devices import kernel_device
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.errors import VrfError
from vrf_fast.evaluation.baselines import count_transitions
from vrf_fast.evaluation.cases import cases_of
from vrf_fast.evaluation.evaluate import choose_events
from vrf_fast.nn.gct import GCT
from vrf_fast.nn.network import Network
from vrf_fast.nn.operations import STOCK, Operations
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.training.augment import varied_examples
from vrf_fast.training.checkpoint import Checkpoint
from vrf_fast.training.examples import CPU, Examples
from vrf_fast.training.lesson import Lesson, prepare
from vrf_fast.training.objective import validation_loss
from vrf_fast.training.options import TrainingOptions
from vrf_fast.training.run import Run


def train(
    videos: Sequence[Tracks],
    options: TrainingOptions | None = None,
    *,
    device: str = "cpu",
    checkpoint: Path | None = None,
    progress: bool = False,
) -> ModelFile:
    """On a CPU, the same videos, options and number of threads give the same model, bit for bit.

    Args:
        videos: Those with no relations are left out.
        device: `cpu`, or `cuda` for PyTorch's current GPU.
        checkpoint: A file that is rewritten after every epoch. If it exists, training resumes from
            it. Delete it once the model is saved.
        progress: Show a progress bar, if standard error is a terminal.
    """
    options = options or TrainingOptions()
    _place(device)  # refuses a missing GPU before any work
    lesson = prepare(videos, options)
    config = lesson.config
    events = choose_events(config.vocabulary, options.events)
    cases = cases_of(lesson.scenes(lesson.training))[0]
    if not len(cases.step):
        advice = f", with key frames {config.period} s apart; try a smaller --every"
        raise VrfError(
            "no pair is labelled at a later key frame than one where it is seen"
            + advice * bool(config.every)
        )
    saved = Checkpoint(checkpoint, options, videos) if checkpoint else None
    run = fit(lesson, options, device=device, saved=saved, progress=progress)
    horizon, multi_label = config.architecture.horizon, config.vocabulary.multi_label
    transitions = count_transitions(cases, horizon, multi_label)
    card = {"training": _summary(run, lesson)}
    if lesson.start and "credit" in lesson.start.card:
        card["credit"] = f"Of the model it started from: {lesson.start.card['credit']}"
    return ModelFile(config, run.best.arrays(), transitions, events, card)


def fit(
    lesson: Lesson,
    options: TrainingOptions,
    kind: type[Network] = GCT,
    *,
    device: str = "cpu",
    saved: Checkpoint | None = None,
    progress: bool = False,
) -> Run:
    """The finished run, for GCT or a baseline."""
    config, memory, held_out = lesson.config, options.memory_gb * 1e9, None
    if lesson.validation:
        held_out = Examples(lesson.scenes(lesson.validation), memory)
        if not len(held_out):
            raise VrfError(
                "the validation videos have no label that the training videos could teach; try "
                "another --seed or a larger --validation-share"
            )
    examples = Examples(lesson.scenes(lesson.training), memory)
    run = Run(config, examples, options, lesson.initialise, *_place(device), kind)
    if saved:
        saved.restore(run)
    with tqdm(
        desc="training",
        total=run.epochs,
        initial=run.epoch,
        disable=None if progress else True,
        bar_format="{l_bar}{bar}| epoch {n:.1f}/{total} [{elapsed}<{remaining}{postfix}]",
    ) as bar:
        while not run.finished:
            # Seeded by the epoch, so that a resumed run draws what an unbroken one would.
            rng = np.random.default_rng([options.seed, run.epoch])
            # Visual features belong to particular frames and boxes.
            if run.recipe.augment and not config.backbone:
                examples = varied_examples(lesson.training, config, lesson.names, rng)
            for done in run.train_epoch(examples, rng):
                bar.update(run.epoch + done - bar.n)
            run.end_epoch(None if held_out is None else validation_loss(run.average, held_out))
            if held_out:
                bar.set_postfix_str(f"best validation loss {run.best_loss:.4f}")
            if saved:
                saved.save(run)
    return run


def _place(device: str) -> tuple[torch.device, Operations]:
    if check_device(device) == "cpu":
        return CPU, STOCK
    gpu = kernel_device()
    from vrf_fast.nn.fused import FusedOperations

    return gpu, FusedOperations()


def _summary(run: Run, lesson: Lesson) -> str:
    text = f"{run.epoch} epochs on {len(lesson.training)} videos, seed {run.options.seed}"
    text += f", from {Path(run.options.start).name}." if run.options.start else "."
    if math.isfinite(run.best_loss):
        text += (
            f" Kept epoch {run.best_epoch}, with a loss of {run.best_loss:.4f} on "
            f"{len(lesson.validation)} validation videos."
        )
    return text
