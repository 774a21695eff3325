"""Intervals from drawing source videos with replacement. Windows of one video are near copies."""

from collections.abc import Callable, Mapping

import numpy as np

from vrf_fast.evaluation.cases import Cases, Floats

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
    samples = [score(draw[source]) for draw in draws]
    found = {}
    for metric in samples[0]:
        values = [sample[metric] for sample in samples if not np.isnan(sample[metric])]
        if values:
            low, high = np.percentile(values, [2.5, 97.5]).tolist()
            found[metric] = low, high
    return found
