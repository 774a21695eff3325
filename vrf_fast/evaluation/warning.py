"""How early a change of relation is called, at a given rate of false alarms."""

import msgspec
import numpy as np

from vrf_fast.evaluation.cases import Cases, Floats, groups
from vrf_fast.evaluation.metrics import flip_probabilities


class EarlyWarning(msgspec.Struct):
    false_alarms: float
    """The share of windows with no change in sight that raise an alarm."""
    changes: int
    called: float
    """The share of changes with an alarm at the key frame before."""
    lead_steps: float
    """For those, the mean length of the unbroken run of alarms."""
    lead_seconds: float


def early_warning(
    cases: Cases, probabilities: Floats, multi_label: bool, rate: float, seconds_a_step: float
) -> EarlyWarning:
    """A window's alarm is its highest probability of a change, against the lowest threshold that
    keeps false alarms within `rate`."""
    usable = cases.present_known & (cases.step > 0)
    cases, never = cases.where(usable), np.iinfo(np.int64).max
    starts = np.flatnonzero(np.diff(groups(cases.video, cases.pair, cases.slot), prepend=-1))
    flips = flip_probabilities(cases.present, probabilities[usable], multi_label).max(1)
    alarm = np.maximum.reduceat(flips, starts)
    ahead = np.minimum.reduceat(np.where(cases.changed, cases.step, never), starts)
    quiet = np.sort(alarm[ahead == never])[::-1]
    raised = alarm > np.append(quiet, -np.inf)[int(rate * len(quiet))]

    coming = ahead < never
    windows, ahead = cases.where(starts[coming]), ahead[coming]
    change = groups(windows.video, windows.pair, windows.slot + ahead)
    alarms = np.zeros((change.max(initial=-1) + 1, ahead.max(initial=1)), bool)
    alarms[change, ahead - 1] = raised[coming]
    leads = alarms.cumprod(1).sum(1)[change[ahead == 1]]
    lead = _mean(leads[leads > 0])
    return EarlyWarning(
        _mean(raised[~coming]), len(leads), _mean(leads > 0), lead, lead * seconds_a_step
    )


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
