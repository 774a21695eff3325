"""Measures the machine's multiply-add peak."""

import ctypes
import functools
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MULTIPLY_ADDS = 10**9


@functools.cache
def _kernel() -> Callable[[int, float, float], float]:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_suffix(".cpp"), f"{folder}/peak.so"
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
        subprocess.run(["c++", *flags, source, "-o", library], check=True)
        kernel = ctypes.CDLL(library).multiply_add
    kernel.argtypes, kernel.restype = (
        [ctypes.c_long, ctypes.c_float, ctypes.c_float],
        ctypes.c_float,
    )
    return kernel


def peak_job(threads: int, count: int = MULTIPLY_ADDS) -> Callable[[], object]:
    """A job of `count` multiply-adds on each thread."""
    job, pool = functools.partial(_kernel(), count, 0.5, 1), ThreadPoolExecutor(threads)
    return job if threads == 1 else lambda: list(pool.map(lambda _: job(), range(threads)))
