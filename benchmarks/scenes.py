"""The models and scenes that the benchmarks run on."""

import functools
import itertools
from dataclasses import replace

import numpy as np

from tests.support import random_model
from vrf_fast import Forecaster, Relation, Tracks, VisualFeatures
from vrf_fast.config import PRESETS, ModelConfig
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.tracks.key_frames import clock_key_frames

SIZE = (640, 480)
CROWD = "book"  # no CAD-120 video has two
SHAPES = PRESETS | {
    "paper, 128 heads": replace(PRESETS["paper"], heads=128),
    "paper, 3 layers": replace(PRESETS["paper"], encoder_layers=3, decoder_layers=3),
    "compact, H = 5": replace(PRESETS["compact"], history=5),
    "compact, H = 30": replace(PRESETS["compact"], history=30),
}


@functools.cache
def model_of(name: str) -> ModelFile:
    """Random weights and the shipped model's vocabulary, with pairs of `CROWD` added."""
    shape, words = SHAPES[name], Forecaster.load().config.vocabulary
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
    video = Tracks(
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
    video.visual = noise_features(config, video)
    return video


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
