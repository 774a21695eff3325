"""Each workload twice: as the engine's users give it, and as one window a row for the peers."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tests.support import random_model
from vrf_fast import Forecaster, Relation, Tracks, VisualFeatures
from vrf_fast.config import PRESETS, ModelConfig
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.nn import geometry
from vrf_fast.nn.graph import Graph
from vrf_fast.tracks.key_frames import clock_key_frames
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import frame_diagonal

Inputs = dict[str, NDArray[Any]]
SIZE = (640, 480)
CROWD = "book"  # no CAD-120 video has two


@dataclass(frozen=True)
class Workload:
    run: Callable[[Forecaster], list[NDArray[np.float32]]]
    rows: Inputs
    """The arguments of `GCT.on_windows` for the forecasts that `sample` names."""
    sample: NDArray[np.intp]


@functools.cache
def model_of(preset: str) -> ModelFile:
    """Random weights and the shipped model's vocabulary, with pairs of `CROWD` added."""
    shape, words = PRESETS[preset], Forecaster.load().config.vocabulary
    words = replace(words, pairs=(*words.pairs, (CROWD, CROWD)))
    backbone = "noise" if "visual" in shape.features else None
    return random_model(
        ModelConfig(architecture=shape, vocabulary=words, every=(1, 3), backbone=backbone)
    )


def crowd(config: ModelConfig, key_frames: int, count: int = 6) -> Tracks:
    """Tracks that are all paired, and whose labels change about every ten key frames."""
    rng, tracks = np.random.default_rng(0), range(count)
    corners = rng.uniform(0, 400, (count, 2)) + rng.normal(0, 10, (key_frames, count, 2)).cumsum(0)
    relations = [
        Relation(subject, object_, str(rng.choice(config.vocabulary.predicates)), begin, end)
        for subject, object_ in itertools.permutations(tracks, 2)
        for begin, end in itertools.pairwise(
            [0, *np.flatnonzero(rng.random(key_frames) < 0.1).tolist(), key_frames]
        )
    ]
    return Tracks(
        frames=np.arange(key_frames).repeat(count),
        ids=np.tile(tracks, key_frames),
        categories=dict.fromkeys(tracks, CROWD),
        boxes=np.concatenate([corners, corners + rng.uniform(40, 200, (count, 2))], -1).reshape(
            -1, 4
        ),
        fps=3,
        frame_size=SIZE,
        relations=relations,
    )


def tracks_workload(config: ModelConfig, videos: Sequence[Tracks], sample_size: int) -> Workload:
    for video in videos:
        video.visual = noise_features(config, video)
    scenes = [Scene(video, config, Names(config.vocabulary)) for video in videos]
    counts = np.array([len(scene.plan().windows) for scene in scenes])
    sample = np.linspace(0, counts.sum() - 1, sample_size).astype(int)
    parts = [
        _rows(scene, sample[(sample >= end - count) & (sample < end)] - (end - count))
        for scene, count, end in zip(scenes, counts, counts.cumsum(), strict=True)
    ]
    return Workload(
        lambda forecaster: [forecaster.forecast(video).probabilities for video in videos],
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
        sample,
    )


def windows_workload(config: ModelConfig, count: int) -> Workload:
    """Every label is random, so that windows share no work."""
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
    return Workload(
        lambda forecaster: [
            forecaster.forecast_windows(
                boxes, categories, frame_size=SIZE, present=present, labels=labels, visual=visual
            )
        ],
        rows,
        np.arange(count),
    )


def noise_features(config: ModelConfig, video: Tracks) -> VisualFeatures | None:
    if not config.backbone:
        return None
    frames = clock_key_frames(video, config.period).frames
    crops = list(itertools.combinations_with_replacement(video.ids.tolist(), 2))
    size = len(frames) * len(crops), config.architecture.d_visual
    return VisualFeatures(
        frames=frames.repeat(len(crops)),
        ids=crops * len(frames),
        vectors=np.random.default_rng(0).standard_normal(size, np.float32),
        backbone=config.backbone,
    )


def _rows(scene: Scene, chosen: NDArray[np.intp]) -> Inputs:
    """For scenes with a frame in every slot."""
    plan, shape = scene.plan(), scene.config.architecture
    graph, windows = Graph.of([plan]), plan.windows[chosen]
    pad, tracks = shape.history + 1, len(scene.tracks.ids)
    length = pad + len(scene.key_frames.frames)
    key_frame = (
        pad
        + scene.key_frames.locate(scene.tracks.frames[scene.categories[scene.tracks.track] >= 0])[1]
    )
    node_at, link_at = np.full((length, tracks), -1), np.full((length, tracks, tracks), -1)
    track, (subject, object_) = plan.nodes["track"], graph.link_ends.numpy().T
    node_at[key_frame, track] = np.arange(len(track))
    link_at[key_frame[subject], track[subject], track[object_]] = np.arange(len(subject))

    times = windows["key_frame"][:, None] + np.arange(shape.history + 2)
    pair = np.stack([windows["subject"], windows["object"]], -1)
    nodes, links = (
        node_at[times[..., None], pair[:, None]],
        link_at[times, pair[:, :1], pair[:, 1:]],
    )
    rows: Inputs = {
        "boxes": plan.nodes["boxes"]["now"][nodes],
        "present": nodes >= 0,
        "categories": scene.categories[pair].astype(np.int64),
        "tokens": plan.window_tokens[chosen].astype(np.float32),
    }
    if "scene" in shape.features:
        rows["scene"] = graph.link_features.numpy()[links[:, 1:], -geometry.SCENE_WIDTH :]
    if scene.visual is not None:
        own, union = graph.node_visual.numpy()[nodes], graph.link_visual.numpy()[links]
        rows["visual"] = scene.visual.vectors[np.stack([own[..., 0], union, own[..., 1]], -1)]
    return rows
