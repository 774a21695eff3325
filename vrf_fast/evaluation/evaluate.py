"""Scores a model on annotated tracks, beside two baselines."""

import warnings
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from vrf_fast.config import NONE, Vocabulary, canonical
from vrf_fast.datasets.splits import source_video
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.errors import VrfError, VrfWarning, listing
from vrf_fast.evaluation.baselines import repeat_forecast, transition_forecast
from vrf_fast.evaluation.cases import joined, scene_cases
from vrf_fast.evaluation.metrics import Cases, Floats, Scorer
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks

Scores = dict[str, float]
"""accuracy, log_loss, map, event_map and change_ap. NaN where there is nothing to measure."""


class Result(msgspec.Struct):
    pooled: Scores
    """Over steps 1 to T."""
    steps: dict[int, Scores]
    average_precision: dict[str, float]
    """Of each predicate, pooled."""


class Evaluation(msgspec.Struct):
    videos: int
    windows: int
    cases: int
    labels_given: bool
    events: tuple[str, ...]
    results: dict[str, Result]
    """For `model`, `transition_counts` and `repeat_last`."""
    interval: dict[str, tuple[float, float]]
    """95% intervals of the model's pooled scores, from a bootstrap over source videos."""


def evaluate(
    forecaster: Forecaster,
    videos: Iterable[Tracks],
    *,
    ignore_labels: bool = False,
    events: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    resamples: int = 200,
) -> Evaluation:
    """The baselines always get the present label; the model does unless `ignore_labels`."""
    words, counts = forecaster.config.vocabulary, forecaster.model.transitions
    chosen = choose_events(words, events) if events else forecaster.model.events
    every_case, forecast, video_count, windows = _forecast(
        forecaster, videos, ignore_labels, rename
    )
    future = every_case.step > 0
    cases = every_case.where(future)

    def scorer(some: Cases, probabilities: Floats) -> Scorer:
        return Scorer(some, probabilities, words.multi_label, [*map(words.outputs.index, chosen)])

    def result(some: Cases, probabilities: Floats, pooled: Scorer) -> Result:
        steps = {}
        for step in np.unique(some.step).tolist():
            at = some.step == step
            steps[step] = scorer(some.where(at), probabilities[at]).scores(np.ones(at.sum()))
        ones = np.ones(len(cases.step))
        precisions = pooled.class_precisions(ones).tolist()
        return Result(pooled.scores(ones), steps, dict(zip(words.outputs, precisions, strict=True)))

    model = scorer(cases, forecast[future])
    results = {"model": result(every_case, forecast, model)}
    for name, baseline in (
        ("transition_counts", transition_forecast),
        ("repeat_last", repeat_forecast),
    ):
        probabilities = baseline(cases, counts)
        results[name] = result(cases, probabilities, scorer(cases, probabilities))
    for scores in results["repeat_last"].pooled, *results["repeat_last"].steps.values():
        scores["log_loss"] = np.nan  # it is certain, so one miss makes its loss infinite
    interval = _bootstrap(model, cases, resamples)
    return Evaluation(
        video_count, windows, len(cases.step), not ignore_labels, chosen, results, interval
    )


def choose_events(vocabulary: Vocabulary, names: Sequence[str] | None) -> tuple[str, ...]:
    """The named predicates, or else all but `none`."""
    events = tuple(dict.fromkeys(map(canonical, names or vocabulary.predicates)))
    for event in events:
        if event not in vocabulary.outputs or event == NONE:
            known = listing(vocabulary.predicates)
            raise VrfError(f"the event '{event}' is not one of the predicates: {known}")
    return events


def _forecast(
    forecaster: Forecaster,
    videos: Iterable[Tracks],
    ignore_labels: bool,
    rename: Mapping[str, str] | None,
) -> tuple[Cases, Floats, int, int]:
    """The cases, their probabilities, and the numbers of videos and of windows."""
    config = forecaster.config
    names, uncounted = Names(config.vocabulary, rename), Names(config.vocabulary, rename)
    sources: dict[str, int] = {}
    parts, forecasts, windows = [], [], 0
    for tracks in videos:
        scene = Scene(tracks, config, names)
        video = sources.setdefault(source_video(tracks.name), len(sources))
        cases, scored = scene_cases(scene, video, first_step=0)
        windows += int(scored.any(1).sum())
        if ignore_labels:
            scene = Scene(tracks, config, uncounted, ignore_labels=True)
        else:
            cases, scored[:, 0] = cases.where(cases.step > 0), False
        chunks = [chunk.probabilities for chunk in forecaster.forecast_scene(scene)]
        forecasts.append(np.concatenate(chunks)[scored])
        parts.append(cases)
    notes = names.report()
    if not any(cases.step.any() for cases in parts):
        raise VrfError(
            f"{names.place}: nothing to score. It takes relations, with the model's predicates "
            f"({listing(config.vocabulary.outputs)}), that last past a pair's first key frame"
        )
    for note in notes:
        warnings.warn(note, VrfWarning, stacklevel=3)
    return joined(parts), np.concatenate(forecasts), len(parts), windows


def _bootstrap(scorer: Scorer, cases: Cases, resamples: int) -> dict[str, tuple[float, float]]:
    sources, source = np.unique(cases.video, return_inverse=True)
    if len(sources) < 2 or not resamples:
        return {}
    equal = np.full(len(sources), 1 / len(sources))
    draws = np.random.default_rng(0).multinomial(len(sources), equal, resamples).astype(float)
    samples = [scorer.scores(draw[source]) for draw in draws]
    intervals = {}
    for metric in samples[0]:
        values = [sample[metric] for sample in samples if not np.isnan(sample[metric])]
        if values:
            low, high = np.percentile(values, [2.5, 97.5]).tolist()
            intervals[metric] = low, high
    return intervals
