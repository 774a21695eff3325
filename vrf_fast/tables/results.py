"""Turns finished runs into the tables' cells."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from vrf_fast.evaluation import baselines
from vrf_fast.evaluation.bootstrap import Estimate, estimate
from vrf_fast.evaluation.cases import Cases, Flags, Floats, cases_of
from vrf_fast.evaluation.evaluate import choose_events
from vrf_fast.tables.layout import PATTERN, PM, REPEAT, UNTRAINED, Column, Row
from vrf_fast.tables.study import Study
from vrf_fast.tables.trials import Trial

_FORECASTS = {
    PATTERN: baselines.pattern_forecast,
    PM: baselines.transition_forecast,
    REPEAT: baselines.repeat_forecast,
}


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

    def cells(self, row: Row, columns: Sequence[Column]) -> list[Estimate]:
        assert isinstance(row.trial, Trial)
        every_case, multi_label = self.cases(row.trial), self.study.vocabulary.multi_label
        sides = [self.forecasts(trial, row.setting) for trial in (row.trial, row.less) if trial]

        @functools.cache
        def measure(select: Callable[[Cases], Flags]) -> dict[str, Estimate]:
            chosen = select(every_case)
            return estimate(
                every_case.where(chosen),
                [[p[chosen] for p in s] for s in sides],
                multi_label,
                self._events,
            )

        certain = row.trial.method in (PATTERN, REPEAT)  # one miss makes the loss infinite
        return [
            Estimate(metric, 0, np.nan, None, [])
            if metric not in measure(select) or (certain and metric == "log_loss")
            else measure(select)[metric]
            for _, metric, select in row.columns or columns
        ]

    def _find_cases(self, length: int | None, horizon: int, part: int) -> Cases:
        return cases_of(self.study.scenes(self.study.splits[length][part], horizon), 0)[0]
