"""Intervals from drawing source videos with replacement. Windows of one video are near copies."""

from collections.abc import Callable, Mapping, Sequence

import msgspec
import numpy as np

from vrf_fast.evaluation.cases import Cases, Floats
from vrf_fast.evaluation.metrics import Scorer, figure
from vrf_fast.progress import counted

RESAMPLES = 200


def intervals(
    score: Callable[[Floats], Mapping[str, float]], cases: Cases, resamples: int = RESAMPLES
) -> dict[str, tuple[float, float]]:
    """95% intervals of what `score` makes of a weight for each case. Empty for a single video."""
    sources, source = np.unique(cases.source, return_inverse=True)
    if len(sources) < 2 or not resamples:
        return {}
    equal = np.full(len(sources), 1 / len(sources))
    draws = np.random.default_rng(0).multinomial(len(sources), equal, resamples).astype(float)
    samples = [score(draw[source]) for draw in counted(draws, "intervals", resamples, "draw")]
    found = {}
    for metric in samples[0]:
        values = [sample[metric] for sample in samples if not np.isnan(sample[metric])]
        if values:
            low, high = np.percentile(values, [2.5, 97.5]).tolist()
            found[metric] = low, high
    return found


class Estimate(msgspec.Struct):
    metric: str
    cases: int
    mean: float
    """Over seeds."""
    interval: tuple[float, float] | None
    """Of that mean: 95%, over source videos."""
    seeds: list[float]

    def __str__(self) -> str:
        mean, *ends = (figure(self.metric, value) for value in (self.mean, *(self.interval or ())))
        return mean + f" ({' to '.join(ends)})" * bool(ends)


def estimate(
    cases: Cases, sides: Sequence[Sequence[Floats]], multi_label: bool, events: Sequence[int]
) -> dict[str, Estimate]:
    """Of one method, or its paired difference from a second. Each has probabilities by seed."""
    if not len(cases.step):
        return {}
    scorers = [[Scorer(cases, p, multi_label, events) for p in side] for side in sides]
    ones = np.ones(len(cases.step))
    metrics = [*scorers[0][0].scores(ones)]

    def by_seed(weights: Floats) -> Floats:
        own, *less = np.array([[[*s.scores(weights).values()] for s in side] for side in scorers])
        scores: Floats = np.transpose(own - sum(less))
        return scores

    found = intervals(lambda w: dict(zip(metrics, by_seed(w).mean(1), strict=True)), cases)
    return {
        metric: Estimate(metric, len(ones), float(seeds.mean()), found.get(metric), seeds.tolist())
        for metric, seeds in zip(metrics, by_seed(ones), strict=True)
    }
