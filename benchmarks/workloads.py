"""Each workload as the engine's users give it, and ready made for the peers."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from benchmarks.scenes import SIZE, crowd, model_of, noise_features
from tests.live import frames_of, play
from tests.portable import embedder_inputs, forecaster_inputs, whole_inputs
from vrf_fast import Forecaster, Stream, Tracks
from vrf_fast.nn import geometry
from vrf_fast.nn.portable import PORTABLES, Portable
from vrf_fast.tracks.key_frames import KeyFrames
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import frame_diagonal

Inputs = dict[str, NDArray[Any]]
Started = tuple[Callable[[], Any], Forecaster | Stream]
"""A job, and what counts its multiply-adds."""


class Batches(NamedTuple):
    inputs: list[Inputs]
    """All of one shape."""
    forecasts: int
    """That they stand for."""
    expected: NDArray[np.float32]


@dataclass(frozen=True)
class Workload:
    """Attributes:
    start: Gives the engine's job, which makes `forecasts` forecasts.
    stages: For each exported graph, the ways in which a sample of the work can be batched.
    """

    start: Callable[[Forecaster], Started]
    forecasts: int
    stages: dict[str, list[Batches]]


@functools.cache
def portable(name: str, stage: str) -> Portable:
    return PORTABLES[stage](model_of(name))


def tracks_workload(name: str, videos: Sequence[Tracks], sample_size: int) -> Workload:
    """The peers get windows from all through the videos, and the first key frames to embed."""
    config, engine = model_of(name).config, Forecaster(model_of(name))
    for video in videos:
        video.visual = video.visual or noise_features(config, video)
    scenes = [Scene(video, config, Names(config.vocabulary)) for video in videos]
    answers = [engine.forecast(video).probabilities for video in videos]
    counts = np.array([*map(len, answers)])
    sample = np.linspace(0, counts.sum() - 1, sample_size).astype(int)
    parts = [
        _windows(name, scene, sample[(sample >= end - count) & (sample < end)] - (end - count))
        for scene, count, end in zip(scenes, counts, counts.cumsum(), strict=True)
    ]
    expected, sizes = np.concatenate(answers)[sample], (4, 16, 64, 256)
    stages = {
        stage: _cut(
            {key: np.concatenate([part[stage][key] for part in parts]) for key in rows},
            expected,
            sizes,
        )
        for stage, rows in parts[0].items()
    }
    per_frame = counts[0] / len(scenes[0].key_frames.frames)
    lengths = {max(round(links / per_frame), 1) for links in (sample_size / 2, 2 * sample_size)}
    stages["embedder"] = [_embedding(name, scenes[0], length, 2) for length in sorted(lengths)]
    return Workload(
        lambda engine: (lambda: [engine.forecast(v) for v in videos], engine),
        int(counts.sum()),
        stages,
    )


def stream_workload(name: str, tracks: int, length: int) -> Workload:
    """The peers get one key frame."""
    model, pairs = model_of(name), tracks * (tracks - 1)
    video = crowd(model.config, length, tracks)
    scene, frames = Scene(video, model.config, Names(model.config.vocabulary)), [*frames_of(video)]
    expected = play(Forecaster(model).stream(frame_size=SIZE), video)[length - 1].probabilities
    last = _windows(name, scene, np.arange(pairs * (length - 1), pairs * length))
    stages = {stage: _cut(rows, expected, (pairs, 15, 10, 5)) for stage, rows in last.items()}
    stages["embedder"] = [_embedding(name, scene, 1, 1)]

    def start(forecaster: Forecaster) -> Started:
        stream = forecaster.stream(frame_size=SIZE, threads=forecaster.threads)
        ticks = enumerate(itertools.cycle(frames))

        def update() -> object:
            tick, (_, arguments, options) = next(ticks)
            return stream.update(tick / 3, *arguments[1:], **options)

        for _ in range(model.config.architecture.history):
            update()
        return update, stream

    return Workload(start, pairs, stages)


def windows_workload(name: str, count: int, sample_size: int) -> Workload:
    """Every label is random, so that windows share no work, and the split form would gain none."""
    config = model_of(name).config
    rng, shape, words = np.random.default_rng(0), config.architecture, config.vocabulary
    length, predicates = shape.history + 2, len(words.predicates)
    corners = np.sort(rng.uniform(0, 480, (count, length, 2, 2, 2)), -2)
    boxes = corners.reshape(count, length, 2, 4).astype(np.float32)
    categories = rng.choice(np.argwhere(words.pair_matrix()), count).astype(np.int32)
    labels = rng.integers(predicates, size=(count, shape.history, 1)) == np.arange(predicates + 1)
    present = np.ones((count, length, 2), bool)
    rows: Inputs = {
        "boxes": boxes / np.float32(frame_diagonal(SIZE)),
        "present": present,
        "categories": categories.astype(np.int64),
        "tokens": labels.astype(np.float32),
    }
    if "scene" in shape.features:
        subject, object_ = torch.from_numpy(rows["boxes"][:, 1:]).unbind(2)
        rows["scene"] = geometry.lone_scene(geometry.geometry(subject, object_)).numpy()
    if config.backbone:
        rows["visual"] = rng.standard_normal((count, length, 3, shape.d_visual), np.float32)
    visual = rows.get("visual")

    def start(forecaster: Forecaster) -> Started:
        options = {"frame_size": SIZE, "present": present, "labels": labels, "visual": visual}
        return functools.partial(
            forecaster.forecast_windows, boxes, categories, **options
        ), forecaster

    sample = {key: column[:sample_size] for key, column in rows.items()}
    expected = start(Forecaster(model_of(name)))[0]()[:sample_size]
    return Workload(start, count, {"whole": _cut(sample, expected, (4, 16, 64, 256))})


def _embed(name: str, inputs: Inputs) -> NDArray[np.float32]:
    return portable(name, "embedder")(*map(torch.from_numpy, inputs.values()))[0].numpy()


def _windows(name: str, scene: Scene, chosen: NDArray[np.intp]) -> dict[str, Inputs]:
    plan = scene.plan()
    frames = _embed(name, embedder_inputs(scene, plan))
    return {
        "whole": whole_inputs(scene, chosen),
        "forecaster": forecaster_inputs(plan, frames, chosen),
    }


def _cut(rows: Inputs, expected: NDArray[np.float32], sizes: Sequence[int]) -> list[Batches]:
    count = len(expected)
    return [
        Batches(
            [{key: x[at : at + size] for key, x in rows.items()} for at in range(0, count, size)],
            count,
            expected,
        )
        for size in sorted({min(size, count) for size in sizes})
        if count % size == 0
    ]


def _embedding(name: str, scene: Scene, length: int, repeats: int) -> Batches:
    """A call for the first `length` key frames. A link stands for a forecast."""
    first = KeyFrames(*(column[:length] for column in scene.key_frames))
    scene = Scene(scene.tracks, scene.config, Names(scene.config.vocabulary), key_frames=first)
    inputs = embedder_inputs(scene, scene.plan())
    frames = np.tile(_embed(name, inputs), (repeats, 1))
    return Batches([inputs] * repeats, len(frames), frames)
