"""The `stream` workload on one thread, and the time to a first forecast."""

import itertools
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pytest

from benchmarks.forms import Split
from benchmarks.peers import PEERS, Export, Setting, peer_job
from benchmarks.race import Turn, race
from benchmarks.workloads import CROWD, SIZE, crowd, model_of, tracks_workload
from tests.live import frames_of, play
from tests.support import assert_close
from vrf_fast import Forecaster
from vrf_fast.engine.model_file import find_model
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene

ROOT = Path(__file__).parent.parent
presets = pytest.mark.parametrize("preset", ["compact", "paper"])
crowds = pytest.mark.parametrize("tracks", [6, 2])


@presets
@crowds
def test_stream(benchmark, report, tiny, preset, tracks):
    """The peers are given the last key frame's inputs, ready made."""
    if tiny and tracks > 2:
        pytest.skip("one size shows that it works")
    model, pairs, length = model_of(preset), tracks * (tracks - 1), 14 if tiny else 200
    video = crowd(model.config, length, tracks)
    rows = tracks_workload(model.config, [video], pairs * length).rows
    stream = Forecaster(model).stream(frame_size=SIZE)
    expected = play(stream, video)[length - 1].probabilities

    split, scene = Split(model, tracks), Scene(video, model.config, Names(model.config.vocabulary))
    last = split.last_inputs(scene)
    rows, export = {name: x[-pairs:].copy() for name, x in rows.items()}, Export(split, last)
    seconds, rivals = 0 if tiny else 0.2, {}
    for name, peer in PEERS.items():
        for size in (size for size in (pairs, 15, 10, 6, 3) if pairs % size == 0):
            job = peer_job(peer, preset, rows, Setting(size, 1), 1)
            assert_close(np.concatenate(job()), expected)
            rivals[f"{name}, whole by {size}"] = Turn(job, seconds)
        job = partial(peer(export, 1), last)
        assert_close(job(), expected)
        rivals[f"{name}, split"] = Turn(job, seconds)

    frames, clock = itertools.cycle(list(frames_of(video))), itertools.count(length)

    def update():
        _, arguments, options = next(frames)
        return stream.update(next(clock) / 3, *arguments[1:], **options)

    ours, theirs = race(benchmark, Turn(update, seconds), rivals, 1 if tiny else 9)
    between = partial(stream.update, update().time + 0.1, *next(frames)[1][1:])
    assert between() is None
    figures = {"vrf-fast": median(ours), "p99": np.percentile(benchmark.stats.stats.data, 99)}
    figures["between"] = Turn(between, seconds).measure()
    figures |= {name: median(times) for name, times in theirs.items()}
    report("microseconds an update", {name: 1e6 * x for name, x in figures.items()})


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


def test_start_in_python(benchmark, report, tiny, tmp_path, monkeypatch):
    """With bytecode cached, as it is after an install."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path))
    first = (
        "from vrf_fast import Forecaster\n"
        "stream = Forecaster.load().stream(frame_size=(640, 480))\n"
        "assert len(stream.update(0, [7, 9], ['hand', 'cup'], [[0, 0, 40, 40], [9, 9, 60, 60]]))"
    )
    ours, numpy = (
        Turn(partial(subprocess.run, [sys.executable, "-c", code], check=True), 0)
        for code in (first, "import numpy")
    )
    ours, theirs = race(benchmark, ours, {"import numpy": numpy}, 1 if tiny else 31)
    times = {"vrf-fast": ours} | theirs
    report("ms a process", {name: 1e3 * median(each) for name, each in times.items()})
