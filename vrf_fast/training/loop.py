"""Trains a model from annotated tracks."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from tqdm import tqdm

from vrf_fast.config import ModelConfig
from vrf_fast.datasets.splits import split_videos
from vrf_fast.datasets.vocabulary import learn_vocabulary
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.errors import VrfError
from vrf_fast.evaluation.baselines import count_transitions
from vrf_fast.evaluation.cases import joined, scene_cases
from vrf_fast.evaluation.evaluate import choose_events
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.training.augment import augmented
from vrf_fast.training.checkpoint import Checkpoint
from vrf_fast.training.examples import Examples
from vrf_fast.training.objective import validation_loss
from vrf_fast.training.options import TrainingOptions
from vrf_fast.training.run import Run


def train(
    videos: Sequence[Tracks],
    options: TrainingOptions | None = None,
    *,
    checkpoint: Path | None = None,
    progress: bool = False,
) -> ModelFile:
    """The same videos, options and number of PyTorch threads give the same model, bit for bit.

    Args:
        videos: Those with no relations are left out.
        checkpoint: A file that is rewritten after every epoch. If it exists, training resumes from
            it. Delete it once the model is saved.
        progress: Show a progress bar, if standard error is a terminal.
    """
    options = options or TrainingOptions()
    training, validation = [video for video in videos if video.relations], list[Tracks]()
    if not training:
        raise VrfError("none of the videos has a relation to learn from")
    if options.validation_share:
        training, validation = split_videos(training, options.validation_share, options.seed)
    config = _configure(training, options)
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
    held_out = (
        Examples([Scene(video, config, names) for video in validation]) if validation else None
    )
    if held_out is not None and not len(held_out):
        raise VrfError(
            "the validation videos have no label that the training videos could teach; try "
            "another --seed or a larger --validation-share"
        )

    run = Run(config, Examples(scenes), options)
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


def _configure(videos: Sequence[Tracks], options: TrainingOptions) -> ModelConfig:
    shape, backbone = options.architecture, None
    if "visual" in shape.features:
        visual = videos[0].visual
        if visual is None:
            raise VrfError(
                f"{videos[0].source}: the model is to use visual features, and these tracks have "
                "none; leave `visual` out of its features (--use)"
            )
        backbone = visual.backbone
        shape = msgspec.structs.replace(shape, d_visual=visual.vectors.shape[1])
    return ModelConfig(
        architecture=shape,
        vocabulary=learn_vocabulary(videos, options.every, options.rename),
        every=options.every.as_integer_ratio(),
        backbone=backbone,
    )


def _summary(run: Run, training: int, validation: int) -> str:
    text = f"{run.epoch} epochs on {training} videos, seed {run.options.seed}."
    if math.isfinite(run.best_loss):
        text += (
            f" Kept epoch {run.best_epoch}, with a loss of {run.best_loss:.4f} on {validation} "
            "validation videos."
        )
    return text
