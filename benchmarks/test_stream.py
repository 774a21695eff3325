"""Streams through the C library, and frames that are no key frame."""

import os
import subprocess
from pathlib import Path

import pytest

from benchmarks.scenes import CROWD, SIZE, model_of
from vrf_fast import Forecaster
from vrf_fast.engine.model_file import find_model

ROOT = Path(__file__).parent.parent
presets = pytest.mark.parametrize("preset", ["compact", "paper"])
crowds = pytest.mark.parametrize("tracks", [6, 2])


def test_between_key_frames(benchmark, report):
    stream = Forecaster.load().stream(frame_size=SIZE)
    frame = [7, 9], ["hand", "cup"], [[0, 0, 40, 40], [9, 9, 60, 60]]
    stream.update(0, *frame)
    assert benchmark.pedantic(stream.update, (0.1, *frame), rounds=20, iterations=1000) is None
    report("microseconds", {"Python": 1e6 * benchmark.stats.stats.median})


def built(source, folder):
    prefix = os.environ["VRF_PREFIX"]
    flags = f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lvrf_fast"
    subprocess.run(["cc", "-O2", ROOT / source, "-o", folder / "program", *flags], check=True)
    return folder / "program"


@pytest.mark.c_api
@presets
@crowds
def test_stream_in_c(benchmark, report, tiny, tmp_path, preset, tracks):
    model_of(preset).save(tmp_path / "model")
    count = 10 if tiny else 2000
    command = [built("benchmarks/stream.c", tmp_path), tmp_path / "model", CROWD, tracks, count]
    output = benchmark.pedantic(subprocess.check_output, ([*map(str, command)],))
    figures = dict(zip(["median", "p99", "between"], map(float, output.split()), strict=True))
    report("microseconds an update", figures)


@pytest.mark.c_api
def test_start_in_c(benchmark, report, tiny, tmp_path):
    """The whole example, which makes ten forecasts."""
    command = [built("examples/c/reach.c", tmp_path), find_model("tabletop")]
    benchmark.pedantic(subprocess.check_output, (command,), rounds=1 if tiny else 51)
    peak = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, check=True)
    report("", {"ms": 1e3 * benchmark.stats.stats.median, "MB": int(peak.stderr) * 1024e-6})
