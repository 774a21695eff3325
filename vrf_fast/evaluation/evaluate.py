"""Scores a model on annotated tracks, beside baselines."""

import warnings
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from vrf_fast.config import NONE, Vocabulary, canonical
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.errors import VrfError, VrfWarning, listing
from vrf_fast.evaluation.baselines import pattern_forecast, repeat_forecast, transition_forecast
from vrf_fast.evaluation.bootstrap import RESAMPLES, intervals
from vrf_fast.evaluation.cases import Casebook, Cases, Floats, groups
from vrf_fast.evaluation.metrics import Scorer
from vrf_fast.evaluation.recall import Recall
from vrf_fast.evaluation.warning import EarlyWarning, early_warning
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks

FALSE_ALARMS = 0.05
Scores = dict[str, float]
"""By metric. NaN where there is nothing to measure."""


class Result(msgspec.Struct):
    pooled: Scores
    """Over steps 1 to T."""
    steps: dict[int, Scores]
    average_precision: dict[str, float]
    """Of each predicate, pooled."""
    early_warning: EarlyWarning


class Evaluation(msgspec.Struct):
    videos: int
    windows: int
    cases: int
    labels_given: bool
    events: tuple[str, ...]
    seconds_ahead: list[float]
    """Of each step."""
    results: dict[str, Result]
    """For `model`, `transition_counts`, `repeat_last` and, on a dataset's clips, `pattern`."""
    interval: dict[str, tuple[float, float]]
    """95% intervals of the model's pooled scores, from a bootstrap over source videos."""


def evaluate(
    forecaster: Forecaster,
    videos: Iterable[Tracks],
    *,
    ignore_labels: bool = False,
    events: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    rollout: bool = False,
    false_alarms: float = FALSE_ALARMS,
    resamples: int = RESAMPLES,
) -> Evaluation:
    """The baselines always get the present label; the model does unless `ignore_labels`."""
    if not 0 <= false_alarms < 1:
        raise VrfError(f"the rate of false alarms is {false_alarms}; it must be in [0, 1)")
    config, counts = forecaster.config, forecaster.model.transitions
    words, seconds_ahead = config.vocabulary, config.seconds_ahead().tolist()
    chosen = choose_events(words, events) if events else forecaster.model.events
    every_case, forecast, video_count = forecast_cases(
        forecaster, videos, ignore_labels, rename, rollout
    )
    windows = int(groups(every_case.video, every_case.pair, every_case.slot).max()) + 1
    if not ignore_labels:  # step 0 is then given
        every_case, forecast = every_case.where(every_case.step > 0), forecast[every_case.step > 0]
    future = every_case.step > 0
    cases = every_case.where(future)

    def scorer(some: Cases, probabilities: Floats) -> Scorer:
        return Scorer(some, probabilities, words.multi_label, [*map(words.outputs.index, chosen)])

    def result(some: Cases, probabilities: Floats, pooled: Scorer) -> Result:
        steps = {}
        for step in np.unique(some.step).tolist():
            at = some.step == step
            own, ones = (some.where(at), probabilities[at]), np.ones(at.sum())
            steps[step] = scorer(*own).scores(ones) | Recall(*own, len(words.predicates)).scores(
                ones
            )
        ones = np.ones(len(cases.step))
        precisions = dict(zip(words.outputs, pooled.class_precisions(ones).tolist(), strict=True))
        warning = early_warning(
            some, probabilities, words.multi_label, false_alarms, seconds_ahead[1]
        )
        return Result(pooled.scores(ones), steps, precisions, warning)

    model = scorer(cases, forecast[future])
    results = {"model": result(every_case, forecast, model)}
    baselines = {"transition_counts": transition_forecast, "repeat_last": repeat_forecast}
    if not (config.every or words.multi_label):
        baselines["pattern"] = pattern_forecast
    for name, baseline in baselines.items():
        probabilities = baseline(cases, counts)
        own = results[name] = result(cases, probabilities, scorer(cases, probabilities))
        if baseline is not transition_forecast:
            for scores in own.pooled, *own.steps.values():
                scores["log_loss"] = np.nan  # it is certain, so one miss makes its loss infinite
    return Evaluation(
        videos=video_count,
        windows=windows,
        cases=len(cases.step),
        labels_given=not ignore_labels,
        events=chosen,
        seconds_ahead=seconds_ahead,
        results=results,
        interval=intervals(model.scores, cases, resamples),
    )


def choose_events(vocabulary: Vocabulary, names: Sequence[str] | None) -> tuple[str, ...]:
    """The named predicates, or else all but `none`."""
    events = tuple(dict.fromkeys(map(canonical, names or vocabulary.predicates)))
    for event in events:
        if event not in vocabulary.outputs or event == NONE:
            known = listing(vocabulary.predicates)
            raise VrfError(f"the event '{event}' is not one of the predicates: {known}")
    return events


def forecast_cases(
    forecaster: Forecaster,
    videos: Iterable[Tracks],
    ignore_labels: bool,
    rename: Mapping[str, str] | None = None,
    rollout: bool = False,
) -> tuple[Cases, Floats, int]:
    """The cases from step 0 on, their probabilities, and the number of videos."""
    config = forecaster.config
    names, uncounted = Names(config.vocabulary, rename), Names(config.vocabulary, rename)
    book, forecasts = Casebook(), []
    for tracks in videos:
        scene = Scene(tracks, config, names)
        scored = book.add(scene, 0, tracks.targets)
        if ignore_labels:
            scene = Scene(tracks, config, uncounted, ignore_labels=True)
        chunks = forecaster.forecast_scene(scene, rollout=rollout)
        forecasts.append(np.concatenate([chunk.probabilities for chunk in chunks])[scored])
    notes = names.report()
    if not any(cases.step.any() for cases in book.parts):
        raise VrfError(
            f"{names.place}: nothing to score. It takes relations, with the model's predicates "
            f"({listing(config.vocabulary.outputs)}), that last past a pair's first key frame"
        )
    for note in notes:
        warnings.warn(note, VrfWarning, stacklevel=3)
    return book.cases(), np.concatenate(forecasts), len(forecasts)
