"""Contenders that do the same work on a GPU, and how they are timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmarks.race import Job
from vrf_fast.kernels.launch import INTERPRETED

OURS = "vrf-fast"
_TURN_SECONDS = 0.02


class Contender(NamedTuple):
    job: Job
    """Starts the work, and need not wait for it."""
    answer: Tensor | None


@dataclass
class Contest:
    """Attributes:
    expected: Stock PyTorch's answer in strict float32, or the C++ core's.
    tolerance: On the difference from it, as a share of its largest value.
    """

    name: str
    expected: Tensor
    tolerance: float
    facts: dict[str, int] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)

    def enter(self, name: str, contender: Contender) -> None:
        self.jobs[name], answer = contender
        if answer is not None:
            error = (answer.to(self.expected) - self.expected).abs().max()
            self.errors[name] = float(error / self.expected.abs().max())
            if not self.errors[name] <= self.tolerance:
                raise AssertionError(f"{self.name}: {name} is off by {self.errors[name]:.1e}")

    def time(self) -> dict[str, Any]:
        """The contenders take turns. Gives the 10th, 50th and 90th percentiles of each."""
        rounds, turn = (1, 0) if INTERPRETED else (9, _TURN_SECONDS)
        calls = {job: int(turn / _seconds(job, 1)) + 1 for job in self.jobs.values()}
        times = np.array([[_seconds(*each) for each in calls.items()] for _ in range(rounds)])
        spread = np.percentile(times * 1e6, [10, 50, 90], 0).T.round(1).tolist()
        microseconds = dict(zip(self.jobs, spread, strict=True))
        return {
            "name": self.name,
            **self.facts,
            "microseconds": microseconds,
            "errors": self.errors,
        }


def graphed(function: Callable[[], Tensor]) -> Contender:
    """In a CUDA graph, so that nobody pays for Python's launches."""
    answer = function()
    if INTERPRETED:
        return Contender(function, answer)
    function()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        answer = function()
    graph.replay()
    # The job holds the function, and so the tensors that the graph reads.
    return Contender(lambda: (graph.replay(), function), answer)


def compiled(function: Any) -> Any:
    """To be put in a CUDA graph by the caller, which spares it copies of its inputs."""
    choice = {"backend": "aot_eager"} if INTERPRETED else {"mode": "max-autotune-no-cudagraphs"}
    return torch.compile(function, fullgraph=True, dynamic=False, **choice)


def _seconds(job: Job, calls: int) -> float:
    """For one call, after one that warms the caches."""
    wait = torch.cpu.synchronize if INTERPRETED else torch.cuda.synchronize
    job()
    wait()
    start = time.perf_counter()
    for _ in range(calls):
        job()
    wait()
    return (time.perf_counter() - start) / calls
