"""Prepares contests side by side, since compiling takes minutes, and then times them one by one."""

import multiprocessing
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import torch
from torch._inductor.runtime.benchmarking import benchmarker

from benchmarks.gpu import kernels, network
from benchmarks.gpu.contest import OURS, Contest
from vrf_fast.config import PRESETS
from vrf_fast.engine.cpu import cores
from vrf_fast.text import columns

Result = dict[str, Any]
CASES: dict[str, Callable[[], Iterator[Contest]]] = {
    "geometry": kernels.geometry,
    **{
        f"convolution-{shape.d_graph}-{dtype.itemsize * 8}": partial(
            kernels.graph_convolution, shape.d_graph, dtype
        )
        for shape in PRESETS.values()
        for dtype in (torch.float32, torch.float16)
    },
    **{
        f"{case.__name__}-{preset}": partial(case, preset)
        for case in (network.whole, network.split, network.training)
        for preset in PRESETS
    },
}


def run(names: Sequence[str], tf32: bool, before_timing: Callable[[], object]) -> Iterator[Result]:
    """A case that fails gives a result with a `failure`."""
    context = multiprocessing.get_context("spawn")
    for begin in range(0, len(names), cores()):
        wave = names[begin : begin + cores()]
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = str(max(3 * cores() // len(wave), 2))
        gpu = context.RLock()
        workers = [ProcessPoolExecutor(1, context, _set_up, (gpu, tf32)) for _ in wave]
        prepared = [worker.submit(_prepare, n) for worker, n in zip(workers, wave, strict=True)]
        failures = [future.exception() for future in prepared]
        before_timing()
        for name, worker, failure in zip(wave, workers, failures, strict=True):
            if failure:
                yield {"name": name, "failure": "".join(traceback.format_exception(failure))}
            else:
                yield from worker.submit(_time).result()
        for worker in workers:
            worker.shutdown()


def table(result: Result) -> str:
    if "failure" in result:
        return f"{result['name']}\n{result['failure']}"
    medians = {name: spread[1] for name, spread in result["microseconds"].items()}
    errors = {name: f"{error:.0e}" for name, error in result["errors"].items()}
    rows = [
        [name, f"{time:,.1f}", f"{time / medians[OURS]:.2f}x", errors.get(name, "-")]
        for name, time in medians.items()
    ]
    return columns([[result["name"], "microseconds", "of ours", "error"], *rows])


_contests: list[Contest] = []


def _set_up(gpu: Any, tf32: bool) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("high" if tf32 else "highest")
    torch._inductor.config.freezing = True
    measure = benchmarker.benchmark_gpu

    def measure_alone(*arguments: Any, **options: Any) -> Any:
        """A peer that was tuned on a busy GPU could choose slow kernels."""
        with gpu:
            return measure(*arguments, **options)

    benchmarker.benchmark_gpu = measure_alone


def _prepare(name: str) -> None:
    _contests.extend(CASES[name]())


def _time() -> list[Result]:
    return [contest.time() for contest in _contests]
