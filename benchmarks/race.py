"""Times the engine with pytest-benchmark, and its rivals between its rounds."""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Job = Callable[[], object]

# Long enough for the last contender's threads to stop spinning.
_PAUSE_SECONDS = 0.05


class Turn:
    """A job that has run before, repeated to fill at least `seconds`."""

    def __init__(self, job: Job, seconds: float) -> None:
        self.job, self.repeats = job, 1
        while self._time() * self.repeats < seconds:
            self.repeats *= 2

    def prepare(self) -> None:
        time.sleep(_PAUSE_SECONDS)
        if self.repeats > 1:  # a longer job warms the caches itself
            self.job()

    def measure(self) -> float:
        """The job's mean seconds."""
        self.prepare()
        return self._time()

    def _time(self) -> float:
        start = time.perf_counter()
        for _ in range(self.repeats):
            self.job()
        return (time.perf_counter() - start) / self.repeats


def race(
    benchmark: Any, ours: Turn, rivals: Mapping[str, Turn], turns: int
) -> tuple[list[float], dict[str, list[float]]]:
    """Seconds for our job and for each rival's, in each turn."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    calls = itertools.count()

    def before_each_call() -> None:
        if next(calls) % ours.repeats == 0:
            for name, turn in rivals.items():
                times[name].append(turn.measure())
            ours.prepare()

    benchmark.pedantic(ours.job, setup=before_each_call, rounds=turns * ours.repeats)
    our_turns = np.reshape(benchmark.stats.stats.data, (turns, -1)).mean(1)
    return our_turns.tolist(), times


def cost(*arguments: object, fails: bool = False) -> tuple[float, float]:
    """Seconds and peak megabytes of a Python process. GNU time keeps this one's out of it."""
    start = time.perf_counter()
    command = ["/usr/bin/time", "-f", "%M", sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stderr
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000
