"""Forecasts that use nothing but labels. Where the present one is unknown, most give the prior."""

import numpy as np
from numpy.typing import NDArray

from vrf_fast.evaluation.cases import Cases, Floats

_SMOOTHING = 0.1


def count_transitions(cases: Cases, horizon: int, multi_label: bool) -> NDArray[np.float32]:
    """How often each label followed each, at steps 1 to `horizon`."""
    counts = []
    for step in range(1, horizon + 1):
        chosen = cases.present_known & (cases.step == step)
        now, then = cases.present[chosen], cases.truth[chosen]
        if multi_label:
            table = [[(a & b).sum(0) for b in (~then, then)] for a in (~now, now)]
            counts.append(np.transpose(table, (2, 0, 1)))
        else:
            counts.append(now.T.astype(np.float64) @ then)
    return np.array(counts, np.float32)


def transition_forecast(cases: Cases, counts: NDArray[np.float32]) -> Floats:
    """For cases at steps 1 and on."""
    step, smoothed = cases.step - 1, counts + _SMOOTHING
    given = smoothed / smoothed.sum(-1, keepdims=True)
    prior = smoothed.sum(-2) / smoothed.sum((-2, -1))[..., None]
    if counts.ndim == 3:
        given, prior = given[step, cases.present.argmax(1)], prior[step]
    else:
        given = np.where(cases.present, given[step, :, 1, 1], given[step, :, 0, 1])
        prior = prior[step, :, 1]
    forecast: Floats = np.where(cases.present_known[:, None], given, prior)
    return forecast


def repeat_forecast(cases: Cases, counts: NDArray[np.float32]) -> Floats:
    prior = transition_forecast(cases, counts)
    return np.where(cases.present_known[:, None], cases.present, prior)


def pattern_forecast(cases: Cases, counts: NDArray[np.float32]) -> Floats:
    """Knows only that the paper's labels run A A B B: one repeats once, and then gives way."""
    outputs = cases.present.shape[1]
    runs_later = ((cases.step + cases.repeated) // 2)[:, None]
    other = ~cases.present / max(outputs - 1, 1)
    forecast = np.select([runs_later == 0, runs_later == 1], [cases.present, other], 1 / outputs)
    # Otherwise every tie would go to the first predicate.
    return forecast * (1 - 1e-6 * np.random.default_rng(0).random(forecast.shape))
