"""Varied views of a video: other key frames, another speed, and boxes moved a little or lost."""

import re
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from vrf_fast.config import ModelConfig
from vrf_fast.tracks.key_frames import KeyFrames, clock_key_frames
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks

SPEED, STRETCH, RESIZE = 0.3, 0.25, 0.25  # logarithms of factors
SHIFT, JITTER = 0.08, 0.03  # in box sizes
LOST = 0.05


def augmented(tracks: Tracks, config: ModelConfig, names: Names, rng: np.random.Generator) -> Scene:
    scene = Scene(tracks, config, names, key_frames=_key_frames(tracks, config.period, rng))
    scene.keep_sightings(rng.random(len(scene.sightings)) >= LOST * rng.uniform(0, 2))

    corners, track = scene.sightings["box"].reshape(-1, 2, 2), scene.sightings["track"]
    size = corners[:, 1:] - corners[:, :1]
    # An annotator's or a detector's habit with one track, and then the noise of each box.
    habit = rng.normal(0, SHIFT, (len(tracks.ids), 2, 2))
    habit += np.expm1(rng.normal(0, RESIZE, (len(tracks.ids), 1, 2))) * [[-0.5], [0.5]]
    noise = rng.normal(0, JITTER * rng.uniform(0, 2), corners.shape)
    corners = corners + size * (habit[track] + noise)
    corners *= np.exp(rng.uniform(-STRETCH, STRETCH) + rng.uniform(-STRETCH, STRETCH, 2))
    words = config.vocabulary
    if rng.random() < 0.5 and not _sided(words.predicates + words.categories):
        corners[..., 0] *= -1
    scene.sightings["box"] = np.sort(corners, axis=1).reshape(-1, 4)
    return scene


def _key_frames(
    tracks: Tracks, period: Fraction | None, rng: np.random.Generator
) -> KeyFrames | None:
    if period is None:
        return None
    speed = Fraction(round(1000 * np.exp(rng.uniform(-SPEED, SPEED))), 1000)
    # Slots shorter than a frame would leave empty ones that real input does not have.
    frame = Fraction(tracks.frame_step / tracks.fps).limit_denominator(10**6)
    every = max(period * speed, min(period, frame))
    return clock_key_frames(tracks, every, offset_seconds=rng.uniform(0, float(every)))


def _sided(names: Sequence[str]) -> bool:
    """Whether a mirror would make some of these names false."""
    return any(re.search("left|right|clockwise", name) for name in names)
