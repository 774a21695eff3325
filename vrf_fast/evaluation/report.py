"""An evaluation as text."""

import math

from vrf_fast.errors import listing
from vrf_fast.evaluation.evaluate import Evaluation, Scores
from vrf_fast.text import columns, printable

_HEADINGS = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "event_map": "event mAP",
    "change_ap": "change AP",
    "map": "mAP",
}


def report(evaluation: Evaluation) -> str:
    results = {name.replace("_", " "): result for name, result in evaluation.results.items()}
    given = "labels and boxes" if evaluation.labels_given else "boxes only"
    opening = (
        f"{evaluation.videos:,} videos, {evaluation.windows:,} windows, {evaluation.cases:,} "
        f"cases.\nThe model is given {given}; the baselines, the present label.\n"
        f"Events: {printable(listing(evaluation.events))}. All but log loss are percentages."
    )

    pooled = [["steps 1 and on", *_HEADINGS.values()]]
    for name, result in results.items():
        pooled.append([name, *_figures(result.pooled)])
        if name == "model" and evaluation.interval:
            pooled.append(["  95% interval", *(_interval(evaluation, m) for m in _HEADINGS)])

    by_step = [["by step", *_HEADINGS.values()]] + [
        [f"{step}  {name}", *_figures(result.steps[step])]
        for step in results["model"].steps
        for name, result in results.items()
        if step in result.steps
    ]
    by_predicate = [["average precision", *results]] + [
        [predicate, *(_figure("ap", r.average_precision[predicate]) for r in results.values())]
        for predicate, precision in results["model"].average_precision.items()
        if not math.isnan(precision)
    ]
    return "\n\n".join([opening, *map(columns, (pooled, by_step, by_predicate))])


def _figure(metric: str, value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.3f}" if metric == "log_loss" else f"{100 * value:.1f}"


def _figures(scores: Scores) -> list[str]:
    return [_figure(metric, scores[metric]) for metric in _HEADINGS]


def _interval(evaluation: Evaluation, metric: str) -> str:
    return "-".join(_figure(metric, end) for end in evaluation.interval.get(metric, [math.nan]))
