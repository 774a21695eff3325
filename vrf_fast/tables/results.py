"""Turns finished runs into the tables' cells."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from vrf_fast.evaluation import baselines
from vrf_fast.evaluation.bootstrap import intervals
from vrf_fast.evaluation.cases import Cases, Flags, Floats, cases_of
from vrf_fast.evaluation.evaluate import choose_events
from vrf_fast.evaluation.metrics import Scorer
from vrf_fast.tables.layout import PATTERN, PM, REPEAT, UNTRAINED, Column, Row
from vrf_fast.tables.study import Study
from vrf_fast.tables.trials import Trial

_FORECASTS = {
    PATTERN: baselines.pattern_forecast,
    PM: baselines.transition_forecast,
    REPEAT: baselines.repeat_forecast,
}


class Cell(msgspec.Struct):
    metric: str
    cases: int
    mean: float
    """Over seeds."""
    interval: tuple[float, float] | None
    """Of that mean: 95%, over source videos."""
    seeds: list[float]


class Results:
    def __init__(self, study: Study, runs: Mapping[Trial, Sequence[Trial]], folder: Path) -> None:
        self.study, self.runs, self._folder = study, runs, folder
        words = study.vocabulary
        self._events = [*map(words.outputs.index, choose_events(words, study.options.events))]
        self._cases = functools.cache(self._find_cases)

    def cases(self, trial: Trial) -> Cases:
        """Of the test videos, from step 0 on."""
        return self._cases(trial.length, trial.shape.horizon, 1)

    def forecasts(self, trial: Trial, setting: str) -> list[Floats]:
        """One for each seed."""
        if trial.method not in UNTRAINED:
            return [run.load(self.study, self._folder)[setting] for run in self.runs[trial]]
        horizon, multi_label = trial.shape.horizon, self.study.vocabulary.multi_label
        taught = self._cases(trial.length, horizon, 0)
        counts = baselines.count_transitions(taught, horizon, multi_label)
        return [_FORECASTS[trial.method](self.cases(trial), counts)]

    def cells(self, row: Row, columns: Sequence[Column]) -> list[Cell]:
        assert isinstance(row.trial, Trial)
        every_case = self.cases(row.trial)
        sides = [self.forecasts(trial, row.setting) for trial in (row.trial, row.less) if trial]

        @functools.cache
        def measure(select: Callable[[Cases], Flags]) -> dict[str, Cell]:
            chosen = select(every_case)
            return self._measure(every_case.where(chosen), [[p[chosen] for p in s] for s in sides])

        certain = row.trial.method in (PATTERN, REPEAT)  # one miss makes the loss infinite
        return [
            Cell(metric, 0, np.nan, None, [])
            if metric not in measure(select) or (certain and metric == "log_loss")
            else measure(select)[metric]
            for _, metric, select in row.columns or columns
        ]

    def _measure(self, cases: Cases, sides: list[list[Floats]]) -> dict[str, Cell]:
        if not len(cases.step):
            return {}
        multi_label = self.study.vocabulary.multi_label
        scorers = [[Scorer(cases, p, multi_label, self._events) for p in side] for side in sides]
        ones = np.ones(len(cases.step))
        metrics = [*scorers[0][0].scores(ones)]

        def by_seed(weights: Floats) -> Floats:
            own, *less = np.array(
                [[[*s.scores(weights).values()] for s in side] for side in scorers]
            )
            scores: Floats = np.transpose(own - sum(less))
            return scores

        found = intervals(lambda w: dict(zip(metrics, by_seed(w).mean(1), strict=True)), cases)
        return {
            metric: Cell(metric, len(ones), float(seeds.mean()), found.get(metric), seeds.tolist())
            for metric, seeds in zip(metrics, by_seed(ones), strict=True)
        }

    def _find_cases(self, length: int | None, horizon: int, part: int) -> Cases:
        return cases_of(self.study.scenes(self.study.splits[length][part], horizon), 0)[0]
