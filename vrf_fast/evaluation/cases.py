"""Which forecasts are scored: windows with both boxes present, at steps whose label is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vrf_fast.datasets.splits import source_video
from vrf_fast.datasets.targets import both_present, window_targets
from vrf_fast.tracks.scene import Scene

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]
Integers = NDArray[np.integer]


@dataclass(frozen=True)
class Cases:
    """A case is one window at one step, with a known label. A window's cases lie together."""

    truth: Flags
    """(case, predicate)"""
    present: Flags
    """The label at step 0."""
    present_known: Flags
    repeated: Flags
    """Whether the label before the present one was the same."""
    step: Integers
    source: Integers
    """Numbers the source videos, which are what a bootstrap draws."""
    video: Integers
    pair: Integers
    """Numbers the pairs of a video."""
    slot: Integers
    """Of step 0."""
    remaining: Integers
    """Slots from the label to the video's last."""

    def where(self, chosen: Flags | Integers) -> "Cases":
        return Cases(*(column[chosen] for column in vars(self).values()))

    @property
    def changed(self) -> Flags:
        changed: Flags = self.present_known & (self.truth != self.present).any(1)
        return changed


class Casebook:
    """Collects the cases of one video after another."""

    def __init__(self) -> None:
        self.parts: list[Cases] = []
        self._sources: dict[str, int] = {}

    def add(self, scene: Scene, first_step: int = 1, targets: int | None = None) -> Flags:
        """Says where its cases lie among its forecasts: (window, step).

        Args:
            targets: Keep only labels at this many of the last key frames.
        """
        plan = scene.plan()
        truth = window_targets(scene, plan).view(bool)
        known, slot = truth.max(-1), scene.key_frames.slots[plan.windows["key_frame"]]
        remaining = scene.key_frames.slots.max(initial=0) - slot[:, None] - range(truth.shape[1])
        scored: Flags = known & both_present(plan)[:, None] & (remaining < (targets or np.inf))
        scored[:, :first_step] = False
        window, step = np.nonzero(scored)
        labels = truth[..., : len(scene.config.vocabulary.outputs)]
        before = plan.window_tokens[:, -2:-1]
        pair = plan.windows["subject"] * np.int64(len(scene.tracks.ids)) + plan.windows["object"]
        source = self._sources.setdefault(source_video(scene.tracks.video), len(self._sources))
        self.parts.append(
            Cases(
                truth=labels[scored],
                present=labels[window, 0],
                present_known=known[window, 0],
                repeated=(before == truth[:, :1]).all(2).any(1)[window],
                step=step,
                source=np.full(len(step), source),
                video=np.full(len(step), len(self.parts)),
                pair=pair[window],
                slot=slot[window],
                remaining=remaining[scored],
            )
        )
        return scored

    def cases(self) -> Cases:
        columns = zip(*(vars(part).values() for part in self.parts), strict=True)
        return Cases(*map(np.concatenate, columns))


def cases_of(scenes: Sequence[Scene], first_step: int = 1) -> tuple[Cases, Flags]:
    """The cases, and where they lie among all the scenes' forecasts."""
    book = Casebook()
    scored: Flags = np.concatenate([book.add(scene, first_step) for scene in scenes])
    return book.cases(), scored


def groups(*columns: Integers) -> Integers:
    """Numbers the distinct rows of some columns, in their sorted order."""
    order = np.lexsort(columns[::-1])
    starts = np.any([np.diff(c[order], prepend=c[order[:1]]) != 0 for c in columns], 0)
    numbers: Integers = np.empty_like(order)
    numbers[order] = starts.cumsum()
    return numbers
