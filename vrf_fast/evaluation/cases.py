"""Which forecasts are scored: windows with both boxes present, at steps whose label is known."""

from collections.abc import Sequence

import numpy as np

from vrf_fast.datasets.targets import both_present, window_targets
from vrf_fast.evaluation.metrics import Cases, Flags
from vrf_fast.tracks.scene import Scene


def scene_cases(scene: Scene, video: int, first_step: int = 1) -> tuple[Cases, Flags]:
    """A video's cases, and where they lie among its forecasts: (window, step)."""
    plan = scene.plan()
    targets = window_targets(scene, plan).view(bool)
    known = targets.max(-1)
    scored = known & both_present(plan)[:, None]
    scored[:, :first_step] = False
    window, step = np.nonzero(scored)
    labels = targets[..., : len(scene.config.vocabulary.outputs)]
    cases = Cases(
        truth=labels[scored],
        present=labels[window, 0],
        present_known=known[window, 0],
        step=step,
        video=np.full(len(step), video),
    )
    return cases, scored


def joined(parts: Sequence[Cases]) -> Cases:
    return Cases(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
