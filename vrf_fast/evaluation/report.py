"""An evaluation as text."""

import math

from vrf_fast.errors import listing
from vrf_fast.evaluation.evaluate import Evaluation, Scores
from vrf_fast.evaluation.metrics import figure
from vrf_fast.evaluation.recall import RANKS
from vrf_fast.text import columns, printable

HEADINGS = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "event_map": "event mAP",
    "change_ap": "change AP",
    "map": "mAP",
    "calibration_error": "calibration",
}
_RECALLS = {f"recall_at_{k}": f"R@{k}" for k in RANKS} | {
    f"mean_recall_at_{k}": f"mR@{k}" for k in RANKS
}


def report(evaluation: Evaluation) -> str:
    results = {name.replace("_", " "): result for name, result in evaluation.results.items()}
    given = "labels and boxes" if evaluation.labels_given else "boxes only"
    opening = (
        f"{evaluation.videos:,} videos, {evaluation.windows:,} windows, {evaluation.cases:,} "
        f"cases.\nThe model is given {given}; the baselines, the present label.\n"
        f"Events: {printable(listing(evaluation.events))}.\n"
        "All but log loss, calibration error and leads are percentages."
    )

    pooled = [["steps 1 and on", *HEADINGS.values()]]
    for name, result in results.items():
        pooled.append([name, *_figures(result.pooled, HEADINGS)])
        if name == "model" and evaluation.interval:
            pooled.append(["  95% interval", *(_interval(evaluation, m) for m in HEADINGS)])

    def by_step(headings: dict[str, str]) -> list[list[str]]:
        return [["by step", *headings.values()]] + [
            [f"{_when(evaluation, step)}  {name}", *_figures(result.steps[step], headings)]
            for step in results["model"].steps
            for name, result in results.items()
            if step in result.steps
        ]

    changes = results["model"].early_warning.changes
    early = [[f"of {changes:,} changes", "false alarms", "called", "lead, steps", "seconds"]]
    for name, result in results.items():
        warning = result.early_warning
        shares = (figure("share", share) for share in (warning.false_alarms, warning.called))
        leads = (figure("lead", lead) for lead in (warning.lead_steps, warning.lead_seconds))
        early.append([name, *shares, *leads])
    by_predicate = [["average precision", *results]] + [
        [predicate, *(figure("ap", r.average_precision[predicate]) for r in results.values())]
        for predicate, precision in results["model"].average_precision.items()
        if not math.isnan(precision)
    ]
    tables = pooled, by_step(HEADINGS), by_step(_RECALLS), early, by_predicate
    return "\n\n".join([opening, *map(columns, tables)])


def _figures(scores: Scores, headings: dict[str, str]) -> list[str]:
    return [figure(metric, scores[metric]) for metric in headings]


def _when(evaluation: Evaluation, step: int) -> str:
    seconds = evaluation.seconds_ahead[step]
    return str(step) if math.isnan(seconds) else f"{step} ({seconds:.2f} s)"


def _interval(evaluation: Evaluation, metric: str) -> str:
    return "-".join(figure(metric, end) for end in evaluation.interval.get(metric, [math.nan]))
