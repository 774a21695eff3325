"""The whole `vrf forecast` command on all of CAD-120, from start-up to the last byte."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.real_data
@pytest.mark.parametrize("output", ["table", "csv", "jsonl", "parquet"])
def test_forecast_cad120(benchmark, tiny, tmp_path, output):
    command = [
        sys.executable,
        "-m",
        "vrf_fast",
        "forecast",
        Path(os.environ["VRF_DATA"]) / "cad120",
    ]
    if output != "table":
        command += ["-o", tmp_path / f"forecasts.{output}"]

    def on_one_core():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    done = benchmark.pedantic(
        subprocess.run,
        (command,),
        {"check": True, "capture_output": True, "preexec_fn": on_one_core},
        rounds=1 if tiny else 7,
    )
    assert len(done.stdout) + sum(path.stat().st_size for path in tmp_path.iterdir()) > 10**6
