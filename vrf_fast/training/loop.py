"""Trains a model from annotated tracks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from vrf_fast.config import ModelConfig, check_device
from vrf_fast.datasets.splits import split_videos
from vrf_fast.datasets.vocabulary import learn_vocabulary
from vrf_fast.devices import kernel_device
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.errors import VrfError
from vrf_fast.evaluation.baselines import count_transitions
from vrf_fast.evaluation.cases import joined, scene_cases
from vrf_fast.evaluation.evaluate import choose_events
from vrf_fast.nn.operations import STOCK, Operations
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.training.augment import augmented
from vrf_fast.training.checkpoint import Checkpoint
from vrf_fast.training.examples import CPU, Examples
from vrf_fast.training.objective import validation_loss
from vrf_fast.training.options import TrainingOptions
from vrf_fast.training.run import Run
from vrf_fast.training.word_vectors import category_vectors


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
    options, place = options or TrainingOptions(), _place(device)
    training, validation = [video for video in videos if video.relations], list[Tracks]()
    if not training:
        raise VrfError("none of the videos has a relation to learn from")
    if options.validation_share:
        training, validation = split_videos(training, options.validation_share, options.seed)
    config, word_vectors = _configure(training, options)
    words, horizon = config.vocabulary, config.architecture.horizon
    events = choose_events(words, options.events)
    names = Names(words, options.rename)

    scenes = [Scene(video, config, names) for video in training]
    cases = joined([scene_cases(scene, 0)[0] for scene in scenes])
    if not len(cases.step):
        raise VrfError(
            f"no pair is labelled at a later key frame than one where it is seen, with key frames "
            f"{options.every} s apart; try a smaller --every"
        )
    memory, held_out = options.memory_gb * 1e9, None
    if validation:
        held_out = Examples([Scene(video, config, names) for video in validation], memory)
    if held_out is not None and not len(held_out):
        raise VrfError(
            "the validation videos have no label that the training videos could teach; try "
            "another --seed or a larger --validation-share"
        )

    examples = Examples(scenes, memory)
    run = Run(config, examples, options, word_vectors, *place)
    saved = Checkpoint(checkpoint, options, videos) if checkpoint else None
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
            if not config.backbone:  # visual features belong to particular frames and boxes
                examples = Examples([augmented(video, config, names, rng) for video in training])
            for done in run.train_epoch(examples, rng):
                bar.update(run.epoch + done - bar.n)
            run.end_epoch(None if held_out is None else validation_loss(run.average, held_out))
            if validation:
                bar.set_postfix_str(f"best validation loss {run.best_loss:.4f}")
            if saved:
                saved.save(run)

    transitions = count_transitions(cases, horizon, words.multi_label)
    summary = _summary(run, len(training), len(validation))
    return ModelFile(config, run.best.arrays(), transitions, events, {"training": summary})


def _place(device: str) -> tuple[torch.device, Operations]:
    if check_device(device) == "cpu":
        return CPU, STOCK
    gpu = kernel_device()
    from vrf_fast.nn.fused import FusedOperations

    return gpu, FusedOperations()


def _configure(
    videos: Sequence[Tracks], options: TrainingOptions
) -> tuple[ModelConfig, NDArray[np.float32] | None]:
    """The model's configuration, and its categories' word vectors."""
    shape, backbone, word_vectors = options.architecture, None, None
    vocabulary = learn_vocabulary(videos, options.every, options.rename)
    if "visual" in shape.features:
        visual = videos[0].visual
        if visual is None:
            raise VrfError(
                f"{videos[0].source}: the model is to use visual features, and these tracks have "
                "none; pass --features, or leave `visual` out of --use"
            )
        backbone, shape = visual.backbone, replace(shape, d_visual=visual.width)
    if options.word_vectors:
        word_vectors = category_vectors(options.word_vectors, vocabulary.categories)
        shape = replace(shape, d_semantic=word_vectors.shape[1])
    every = options.every.as_integer_ratio()
    config = ModelConfig(architecture=shape, vocabulary=vocabulary, every=every, backbone=backbone)
    return config, word_vectors


def _summary(run: Run, training: int, validation: int) -> str:
    text = f"{run.epoch} epochs on {training} videos, seed {run.options.seed}."
    if math.isfinite(run.best_loss):
        text += (
            f" Kept epoch {run.best_epoch}, with a loss of {run.best_loss:.4f} on {validation} "
            "validation videos."
        )
    return text
