"""The metrics. Each takes a weight for every case, so that a bootstrap sorts only once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vrf_fast.evaluation.cases import Cases, Flags, Floats

_SMALLEST_PROBABILITY = 1e-7
CALIBRATION_BINS = 15


class Ranking:
    """Average precision as scikit-learn defines it: tied scores count as one threshold."""

    def __init__(self, scores: Floats, positive: Flags, case: NDArray[np.intp]) -> None:
        order = np.argsort(-scores)
        self._case = case[order]
        self._positive = np.flatnonzero(positive[order])
        falling = -scores[order]
        self._tie_end = np.searchsorted(falling, falling[self._positive], "right") - 1
        self._positive_tie_end = np.searchsorted(self._positive, self._tie_end, "right") - 1

    def average_precision(self, weights: Floats) -> float:
        """NaN if no case is positive."""
        ranked = weights[self._case[: self._tie_end.max(initial=-1) + 1]]
        hits = ranked[self._positive]
        if not hits.any():
            return np.nan
        found = hits.cumsum()[self._positive_tie_end]
        precision = found / np.maximum(ranked.cumsum()[self._tie_end], np.finfo(float).tiny)
        return float(np.average(precision, weights=hits))


class Scorer:
    """Scores one set of probabilities, (case, predicate)."""

    def __init__(
        self, cases: Cases, probabilities: Floats, multi_label: bool, events: Sequence[int]
    ) -> None:
        truth, p, every = cases.truth, probabilities, np.arange(len(cases.truth))
        self._events = list(events)
        self._correct = truth[every, p.argmax(1)]
        known = np.flatnonzero(cases.present_known & (cases.step > 0))
        now = cases.present[known]
        flips, flipped = flip_probabilities(now, p[known], multi_label), truth[known] != now
        if multi_label:
            self._loss = _surprise(np.where(truth, p, 1 - p)).mean(1)
        else:
            self._loss, flipped = _surprise(p[truth]), flipped.any(1)
        self._change = Ranking(flips.ravel(), flipped.ravel(), known.repeat(flips.shape[1]))
        confidence = p.max(1)
        self._bin = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], confidence)
        self._excess = confidence - self._correct
        self._classes = [Ranking(p[:, i], truth[:, i], every) for i in range(p.shape[1])]

    def class_precisions(self, weights: Floats) -> Floats:
        return np.array([ranking.average_precision(weights) for ranking in self._classes])

    def scores(self, weights: Floats) -> dict[str, float]:
        """NaN where a metric has nothing to measure."""
        precisions = self.class_precisions(weights)
        gaps = np.bincount(self._bin, self._excess * weights)
        return {
            "accuracy": float(np.average(self._correct, weights=weights)),
            "log_loss": float(np.average(self._loss, weights=weights)),
            "map": _mean_of_known(precisions),
            "event_map": _mean_of_known(precisions[self._events]),
            "change_ap": self._change.average_precision(weights),
            "calibration_error": float(abs(gaps).sum() / weights.sum()),
        }


def flip_probabilities(present: Flags, probabilities: Floats, multi_label: bool) -> Floats:
    """That the label will differ: (case, 1), or with several at once (case, predicate)."""
    if multi_label:
        return np.where(present, 1 - probabilities, probabilities)
    flips: Floats = 1 - probabilities[present].astype(float)[:, None]
    return flips


def figure(metric: str, value: float) -> str:
    if np.isnan(value):
        return "-"
    digits = {"log_loss": 3, "calibration_error": 3, "lead": 2}.get(metric)
    return f"{value:.{digits}f}" if digits else f"{100 * value:.1f}"


def _surprise(probability: Floats) -> Floats:
    return -np.log(np.maximum(probability, _SMALLEST_PROBABILITY))


def _mean_of_known(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
