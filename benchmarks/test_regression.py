"""The quick cases of `python -m benchmarks.regress`. They use only what users call."""

import itertools
import json
import os
import time

import numpy as np
import pytest

from benchmarks.peak import peak_job
from benchmarks.scenes import SIZE, crowd, model_of
from tests.live import frames_of
from vrf_fast import Forecaster, read_tracks

_ROUNDS_SECONDS = 0.5
_SLOWER = float(os.environ.get("VRF_SLOW_DOWN", 0))


@pytest.fixture
def measure(benchmark, tiny):
    """Between a job's rounds comes a fixed loop, which shows the processor's speed at the time."""
    loop, paces = peak_job(1, 2 * 10**7), []

    def timed(job):
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    def run(job):
        def slowed():
            end = _SLOWER * timed(job) + time.perf_counter()
            while time.perf_counter() < end:
                pass

        rounds = 1 if tiny else max(int(_ROUNDS_SECONDS / min(timed(job), timed(job))), 20)
        benchmark.pedantic(slowed, setup=lambda: paces.append(timed(loop)), rounds=min(rounds, 300))
        benchmark.extra_info.update(
            pace=min(paces), instruction_set=Forecaster.load().instruction_set
        )

    return run


def engine(name, precision="fp32"):
    """An older commit may know no precision."""
    options = {} if precision == "fp32" else {"precision": precision}
    return Forecaster(model_of(name), threads=1, **options)


@pytest.mark.parametrize("precision", ["fp32", "int8"])
@pytest.mark.parametrize(("name", "key_frames"), [("compact", 15), ("paper", 2)])
def test_tracks(measure, name, key_frames, precision):
    model = engine(name, precision)
    tracks = crowd(model.config, key_frames)
    measure(lambda: model.forecast(tracks))


def test_stream(measure):
    model = engine("compact")
    stream, frames = model.stream(frame_size=SIZE), [*frames_of(crowd(model.config, 12))]

    def play():
        stream.reset()
        for _, arguments, options in frames:
            stream.update(*arguments, **options)

    measure(play)


@pytest.mark.parametrize("count", [1, 128])
def test_windows(measure, count):
    model = engine("compact")
    boxes = np.sort(np.random.default_rng(0).uniform(0, 480, (count, 12, 2, 2, 2)), -2).reshape(
        count, 12, 2, 4
    )
    categories = np.argwhere(model.config.vocabulary.pair_matrix())[[0] * count]
    measure(
        lambda: [
            model.forecast_windows(boxes, categories, frame_size=SIZE) for _ in range(128 // count)
        ]
    )


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_reading(measure, tmp_path, suffix):
    path, rows = tmp_path / f"a.{suffix}", [*itertools.product(range(800), range(6))]
    if suffix == "csv":
        lines = "".join(f"{f},{i},cup,{f},{i},{f + 9},99.5,30,640,480\n" for f, i in rows)
        path.write_text(f"frame,id,category,x1,y1,x2,y2,fps,frame_width,frame_height\n{lines}")
    else:
        box = {"xmin": 10, "ymin": 20, "xmax": 30.5, "ymax": 40}
        video = {"fps": 30, "width": 640, "height": 480}
        video["subject/objects"] = [{"tid": i, "category": "cup"} for i in range(6)]
        video["trajectories"] = [[{"tid": i, "bbox": box} for i in range(6)]] * 800
        path.write_text(json.dumps(video))
    measure(lambda: read_tracks(path))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_writing(measure, tmp_path, monkeypatch, suffix):
    from vrf_fast.output.write import write_forecasts

    monkeypatch.setattr(os, "fsync", lambda _: None)  # the disk's time is not ours
    model = engine("compact")
    result = model.forecast(crowd(model.config, 30))
    measure(lambda: write_forecasts(tmp_path / f"a.{suffix}", [result], 3))
