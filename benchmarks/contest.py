"""One workload on the engine and on every peer, each at its best setting."""

from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from benchmarks.peak import MULTIPLY_ADDS, peak_job
from benchmarks.peers import PEERS, peer_job
from benchmarks.race import Turn, race
from benchmarks.scenes import model_of
from benchmarks.workloads import Workload, portable
from vrf_fast import Forecaster

FORMS = {"whole": ["whole"], "split": ["embedder", "forecaster"]}


class Entry(NamedTuple):
    turn: Turn
    forecasts: int
    setting: tuple[int, int]
    """A way of batching, and a number of copies."""
    error: float


@dataclass
class Contest:
    benchmark: Any
    tiny: bool
    name: str
    threads: int = 1
    precision: str = "fp32"

    def run(self, workload: Workload) -> dict[str, Any]:
        """Times are microseconds a forecast."""
        forecaster = Forecaster(model_of(self.name), threads=self.threads, precision=self.precision)
        entries: dict[tuple[str, str], Entry] = {}
        for stage in workload.stages:
            for peer in PEERS[self.precision]:
                settings = self._settings(workload, stage)
                if peer == "torch.compile":  # each setting would cost half a minute to compile
                    settings = [entries["ONNX Runtime", stage].setting]
                entries[peer, stage] = self._best(workload, stage, peer, settings)

        rivals: dict[Any, Turn] = {key: entry.turn for key, entry in entries.items()}
        rivals["peak"] = self._turn(peak_job(self.threads))
        job, counter = workload.start(forecaster)
        turn, before = self._turn(job), counter.multiply_adds
        for _ in range(turn.repeats):
            job()
        work = (counter.multiply_adds - before) / turn.repeats
        ours, theirs = race(self.benchmark, turn, rivals, 1 if self.tiny else 7)
        each = {key: 1e6 * median(theirs[key]) / entry.forecasts for key, entry in entries.items()}
        return {
            "vrf-fast": 1e6 * median(ours) / workload.forecasts,
            **{
                form: {
                    peer: sum(each[peer, stage] for stage in stages)
                    for peer in PEERS[self.precision]
                }
                for form, stages in FORMS.items()
                if stages[0] in workload.stages
            },
            "of peak": work / median(ours) * min(theirs["peak"]) / self.threads / MULTIPLY_ADDS,
            "errors": {peer: entries[peer, "whole"].error for peer in PEERS[self.precision]},
            "instruction set": forecaster.instruction_set,
        }

    def _turn(self, job: Any) -> Turn:
        return Turn(job, 0 if self.tiny else 0.1)

    def _settings(self, workload: Workload, stage: str) -> list[tuple[int, int]]:
        return [
            (way, copies)
            for way, batches in enumerate(workload.stages[stage])
            for copies in {1, self.threads}
            if len(batches.inputs) % copies == 0
        ]

    def _best(
        self, workload: Workload, stage: str, peer: str, settings: list[tuple[int, int]]
    ) -> Entry:
        entries = []
        for way, copies in settings:
            inputs, forecasts, expected = workload.stages[stage][way]
            job = peer_job(
                PEERS[self.precision][peer],
                portable(self.name, stage),
                inputs,
                self.threads,
                copies,
            )
            error = float(abs(np.concatenate(job()) - expected).max() / abs(expected).max())
            assert error < (1e-4 if self.precision == "fp32" else 0.5), (peer, stage, error)
            entries.append(Entry(self._turn(job), forecasts, (way, copies), error))
        if len(entries) == 1:
            return entries[0]
        times = [[entry.turn.measure() / entry.forecasts for entry in entries] for _ in range(2)]
        return entries[int(np.min(times, 0).argmin())]
