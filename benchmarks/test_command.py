"""The whole `vrf forecast` command on CAD-120, from start-up to the last byte."""

import os
import shutil
from pathlib import Path
from statistics import median

import pytest

from benchmarks.race import Turn, cost, race
from vrf_fast import Forecaster, read_tracks

pytestmark = [pytest.mark.real_data, pytest.mark.usefixtures("bytecode")]


def copies(folder, count):
    """Of all 93 files."""
    for number in range(count):
        shutil.copytree(Path(os.environ["VRF_DATA"]) / "cad120", folder / str(number))
    return folder


@pytest.mark.parametrize(
    "output",
    ["93 files to csv", "93 files to parquet", "930 files to parquet", "930 files to folder"],
)
def test_forecast(benchmark, report, tiny, tmp_path, output):
    count, *_, kind = output.split()
    inputs = copies(tmp_path / "in", 1 if tiny else int(count) // 93)
    out = tmp_path / ("out" if kind == "folder" else f"out.{kind}")

    def command(threads):
        shutil.rmtree(out, ignore_errors=True)
        cost("-m", "vrf_fast", "forecast", inputs, "-o", out, "--threads", threads)

    model, videos = Forecaster.load(threads=1), [*map(read_tracks, inputs.glob("0/*/*.json"))]
    forecasts = sum(len(model.forecast(video)) for video in videos) * int(count) // 93
    command(1)
    rivals = {
        "two": Turn(lambda: command(2), 0),
        "engine": Turn(lambda: [*map(model.forecast, videos)], 0),
    }
    one, others = race(benchmark, Turn(lambda: command(1), 0), rivals, 1 if tiny else 3)
    one, two, engine = map(median, (one, *others.values()))
    share = 100 * engine * int(count) / 93 / one
    figures = {
        "one thread, s": one,
        "two, s": two,
        "in the engine, %": share,
        "forecasts": forecasts,
    }
    megabytes = sum(file.stat().st_size for file in [out, *out.glob("*")]) / 1e6
    report("", figures | {"output, MB": megabytes})
