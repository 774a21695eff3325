"""Chooses what is worth showing of a key frame: a few pairs, and a few predicates of each."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.tracks.scene import Scene

_WORTH_A_ROW = 0.1
_SPECK = 0.05  # a box's side, in frame diagonals
MOST_ROWS = 3


class Card(NamedTuple):
    subject: int
    object: int
    """Positions among the tracks."""
    rows: dict[str, NDArray[np.float32]]
    """Each predicate's probabilities by step, the likeliest predicate first."""


class Moment(NamedTuple):
    frame: int
    cards: list[Card]
    rise: float
    """The most that a probability grows from now on."""


def event_probabilities(forecasts: Forecasts, events: Sequence[str]) -> NDArray[np.float32]:
    return forecasts.probabilities[..., [*map(forecasts.predicates.index, events)]]


def prominence(scene: Scene) -> NDArray[np.float64]:
    """For each track: 1, or less for a speck in the background."""
    boxes, track = scene.sightings["box"], scene.sightings["track"]
    largest = np.zeros(len(scene.tracks.ids))
    np.maximum.at(largest, track, np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1)))
    return np.minimum(largest / _SPECK, 1)


def moments(chunks: Iterable[Forecasts], events: Sequence[str], most: int) -> Iterator[Moment]:
    """A pair that is shown has a head start, so that the cards do not flicker."""
    shown: set[tuple[int, int]] = set()
    weights = None
    for chunk in filter(len, chunks):
        weights = prominence(chunk.scene) if weights is None else weights
        p, frames = event_probabilities(chunk, events), chunk.frame
        peaks, pairs = p.max(1), chunk.windows[["subject", "object"]].tolist()
        interest = peaks.max(1) + np.ptp(p, axis=1).max(1)
        interest = interest * weights[np.array(pairs)].min(1) - 2 * chunk.seconds_since_seen
        for rows in np.split(np.arange(len(p)), np.flatnonzero(np.diff(frames)) + 1):
            ranked = sorted(rows, key=lambda i: -interest[i] - 0.15 * (pairs[i] in shown))
            chosen, cards = sorted(ranked[:most]), []
            for i in chosen:
                best = np.argsort(-peaks[i])[:MOST_ROWS]
                best = best[: max((peaks[i, best] >= _WORTH_A_ROW).sum(), 1)]
                cards.append(Card(pairs[i][0], pairs[i][1], {events[k]: p[i, :, k] for k in best}))
            shown = {pairs[i] for i in chosen}
            yield Moment(int(frames[rows[0]]), cards, float((peaks - p[:, 0])[chosen].max()))
