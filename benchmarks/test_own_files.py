"""Time and memory on long, many and hostile files, and the detector's speed."""

import json
import os
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.race import cost
from vrf_fast import Tracks
from vrf_fast.output.track_table import write_tracks

CHUNKS = (
    "import sys, vrf_fast as v\n"
    "for _ in v.Forecaster.load('outdoor').forecast_chunks(v.read_tracks(sys.argv[1])): pass"
)


def crowd(path, frames):
    """Twenty people at 30 frames a second: 380 pairs."""
    corner = np.random.default_rng(0).normal(0, 1, (frames, 20, 2)).cumsum(0) % 900
    tracks = Tracks(
        frames=np.arange(frames).repeat(20),
        ids=np.tile(np.arange(20), frames),
        categories=dict.fromkeys(range(20), "person"),
        boxes=np.concatenate([corner, corner + 90], -1).reshape(-1, 4).round(2),
        fps=30,
        frame_size=(1920, 1080),
    )
    with path.open("wb") as file:
        write_tracks(file, tracks, path.suffix)
    return path


@pytest.mark.parametrize("way", ["command", "chunks"])
def test_an_hour(benchmark, report, tiny, tmp_path, way):
    out = tmp_path / "out.parquet"
    program = ["-m", "vrf_fast", "forecast", "--model", "outdoor", "-o", out]
    program = ["-c", CHUNKS] if way == "chunks" else program
    frames = 300 if tiny else 108_000
    tenth, _ = cost(*program, crowd(tmp_path / "tenth.csv", frames // 10))
    seconds, peak = benchmark.pedantic(cost, (*program, crowd(tmp_path / "hour.csv", frames)))
    report("", {"seconds": seconds, "times a tenth's": seconds / tenth, "MB": peak})
    assert peak < 1000


@pytest.mark.usefixtures("bytecode")
@pytest.mark.parametrize("kind", ["entities", "frame", "crowd", "size"])
def test_a_refusal(benchmark, report, tiny, tmp_path, kind):
    header, path = "frame,id,category,x1,y1,x2,y2\n", tmp_path / "input"
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
    contents = {
        "entities": f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><annotations>&e9;</annotations>',
        "frame": f"{header}{10**12},1,cup,1,1,9,9\n",
        "crowd": header + "".join(f"0,{i},cup,1,1,9,9\n" for i in range(100_000)),
    }
    path.write_text(contents.get(kind, header))
    if kind == "size":
        os.truncate(path, 3 * 2**30)
    command = "-m", "vrf_fast", "forecast", path, "--fps", 30, "--frame-size", "640x480"
    _, peak = benchmark.pedantic(
        cost, command, {"fails": True}, rounds=1 if tiny else 5, warmup_rounds=1
    )
    report("", {"seconds": benchmark.stats.stats.median, "MB": peak})
    assert peak < 500


@pytest.mark.real_data
def test_a_dataset_of_vidors_size(benchmark, report, tiny, tmp_path):
    """Its two sample files, under 7,835 names. Every pair with a verb is kept."""
    samples = []
    for file in Path(os.environ["VRF_DATA"], "vidor").glob("*.json"):
        samples.append(tmp_path / file.name)
        samples[-1].write_text(json.dumps(json.loads(file.read_text()) | {"video_id": None}))
    (tmp_path / "vidor").mkdir()
    for number in range(20 if tiny else 7835):
        (tmp_path / "vidor" / f"{number}.json").hardlink_to(samples[number % len(samples)])
    command = [
        "-m",
        "vrf_fast",
        "dataset",
        "build",
        "--recipe",
        "vrf-vidor",
        "--kinds",
        "1",
        "--balance",
        "1",
        "-o",
    ]
    seconds, peak = benchmark.pedantic(cost, (*command, tmp_path / "set.json", tmp_path / "vidor"))
    report("", {"seconds": seconds, "MB": peak})
    assert peak < 2000


@pytest.mark.real_data
@pytest.mark.parametrize("model", ["outdoor", "tabletop"])
def test_tracking(benchmark, report, tiny, model):
    from vrf_fast import Forecaster
    from vrf_fast.tracking.detector import Detector
    from vrf_fast.tracking.track import track_video

    detector = Detector(vocabulary=Forecaster.load(model).config.vocabulary, device="cpu")
    name, stride = {
        "outdoor": ("ILSVRC2015_train_00005012", 5),
        "tabletop": ("bottle-detection", 60),
    }[model]
    path, start = Path(os.environ["VRF_DATA"], "videos", f"{name}.mp4"), time.perf_counter()
    tracks = benchmark.pedantic(
        track_video, (path, detector), {"stride": stride * (3 if tiny else 1)}
    )
    looks = -(-tracks.frame_count // tracks.frame_step)
    report("for the model", {"frames a second": looks / (time.perf_counter() - start)})
    assert len(tracks.ids) > 1
