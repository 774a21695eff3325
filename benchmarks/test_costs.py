"""All that surrounds the engine: starting, memory, reading, writing and training."""

import json
import os
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch

from benchmarks.race import Turn, cost, race
from benchmarks.scenes import crowd, model_of
from benchmarks.workloads import portable
from tests.portable import whole_inputs
from vrf_fast import Forecaster, read_tracks
from vrf_fast.config import PRESETS
from vrf_fast.nn.export import to_onnx
from vrf_fast.nn.gct import GCT
from vrf_fast.output.track_table import write_tracks
from vrf_fast.output.write import write_forecasts
from vrf_fast.readers.vidor import write_vidor
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.training.augment import varied_examples
from vrf_fast.training.examples import Examples
from vrf_fast.training.options import TrainingOptions
from vrf_fast.training.run import Run

_LOAD = "import sys, numpy; rows = dict(numpy.load(sys.argv[1] + '/rows.npz'))\n"
PROGRAMS = {
    "vrf-fast": "from vrf_fast import Forecaster\n"
    "model = Forecaster.load(sys.argv[1] + '/model', threads=1)\n"
    "model.forecast_windows(rows['boxes'] * 800, rows['categories'], frame_size=(640, 480), "
    "labels=rows['tokens'], visual=rows.get('visual'))",
    "ONNX Runtime": "import onnxruntime as o; o.disable_telemetry_events()\n"
    "o.InferenceSession(sys.argv[1] + '/whole.onnx').run(None, rows)",
    "OpenVINO": "sys.modules['openvino_telemetry'] = None; import openvino as o\n"
    "o.Core().compile_model(sys.argv[1] + '/whole.onnx', 'CPU')(rows)",
    "eager": "import torch\n"
    "torch.export.load(sys.argv[1] + '/whole.pt2').module()(*map(torch.tensor, rows.values()))",
}


def side_by_side(benchmark, tiny, ours, rivals):
    """Median seconds, by name."""
    for job in ours, *rivals.values():
        job()
    turns = {name: Turn(job, 0) for name, job in rivals.items()}
    own, theirs = race(benchmark, Turn(ours, 0), turns, 1 if tiny else 5)
    return {name: median(times) for name, times in ({"vrf-fast": own} | theirs).items()}


def with_lead(seconds):
    ours, *theirs = seconds.values()
    return {name: 1e3 * each for name, each in seconds.items()} | {"lead": min(theirs) / ours}


def scene_of(name, key_frames):
    config = model_of(name).config
    return Scene(crowd(config, key_frames), config, Names(config.vocabulary))


@pytest.fixture(scope="module", params=PRESETS)
def programs(request, tmp_path_factory):
    """For each runtime, a process that loads the model and makes one forecast."""
    folder, name = tmp_path_factory.mktemp("start"), request.param
    module, rows = portable(name, "whole"), whole_inputs(scene_of(name, 12), np.array([-1]))
    model_of(name).save(folder / "model")
    np.savez(folder / "rows.npz", **rows)
    (folder / "whole.onnx").write_bytes(to_onnx(module))
    torch.export.save(
        torch.export.export(module, tuple(map(torch.tensor, rows.values()))), folder / "whole.pt2"
    )
    return {runtime: ("-c", _LOAD + code, folder) for runtime, code in PROGRAMS.items()}


@pytest.mark.usefixtures("bytecode")
def test_cold_start(benchmark, report, tiny, programs):
    jobs = {name: partial(cost, *command) for name, command in programs.items()}
    report("milliseconds", with_lead(side_by_side(benchmark, tiny, jobs.pop("vrf-fast"), jobs)))


def test_peak_memory(benchmark, report, programs):
    report(
        "megabytes", benchmark.pedantic(lambda: {name: cost(*c)[1] for name, c in programs.items()})
    )


@pytest.mark.parametrize("key_frames", [500, 50_000])
@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
def test_reading(benchmark, report, tiny, tmp_path, suffix, key_frames):
    """The plain reader gives sorted arrays, and checks nothing."""
    tracks, path = (
        crowd(model_of("compact").config, 20 if tiny else key_frames),
        tmp_path / f"a.{suffix}",
    )
    tracks.boxes, tracks.relations = tracks.boxes.round(1), ()
    if suffix == "json":
        write_vidor(path, tracks)
    else:
        with path.open("wb") as file:
            write_tracks(file, tracks, path.suffix)

    def plain(**options):
        if suffix == "json":
            frames = json.loads(path.read_bytes())["trajectories"]
            return np.array(
                [
                    (f, b["tid"], *b["bbox"].values())
                    for f, boxes in enumerate(frames)
                    for b in boxes
                ]
            )
        table = (pd.read_csv if suffix == "csv" else pd.read_parquet)(path, **options)
        return table.sort_values(["frame", "track_id"])[
            ["frame", "track_id", "x1", "y1", "x2", "y2"]
        ].to_numpy()

    rivals = {"json or pandas": plain}
    if suffix == "csv":
        rivals["pandas on Arrow"] = partial(plain, engine="pyarrow")
    assert {len(rival()) for rival in rivals.values()} == {len(read_tracks(path).boxes)}
    seconds = side_by_side(benchmark, tiny, partial(read_tracks, path), rivals)
    report("milliseconds", with_lead(seconds))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_writing(benchmark, report, tiny, tmp_path, suffix):
    """pandas has the finished rows, where vrf-fast begins from probabilities."""
    result = Forecaster(model_of("compact")).forecast(
        crowd(model_of("compact").config, 5 if tiny else 400)
    )
    write_forecasts(tmp_path / "rows.parquet", [result], 3)
    table, path = pq.read_table(tmp_path / "rows.parquet").to_pandas(), tmp_path / f"out.{suffix}"
    plain = {
        "csv": partial(table.to_csv, path, index=False),
        "jsonl": partial(table.to_json, path, orient="records", lines=True),
        "parquet": partial(table.to_parquet, path),
    }[suffix]
    seconds = side_by_side(
        benchmark, tiny, partial(write_forecasts, path, [result], 3), {"pandas": plain}
    )
    report("milliseconds", with_lead(seconds))


@pytest.mark.parametrize(
    "case", [*PRESETS, pytest.param("compact, CAD-120", marks=pytest.mark.real_data)]
)
def test_training(benchmark, report, tiny, case):
    """An epoch on two threads. The plain loop has ready-made windows, and nothing but AdamW.

    On CAD-120, ours includes varying the videos, and keeps only some of the idle windows.
    """
    torch.set_num_threads(2)
    name, _, real = case.partition(", ")
    config, rng = model_of(name).config, np.random.default_rng(0)
    names = Names(config.vocabulary)
    if real:
        files = sorted(Path(os.environ["VRF_DATA"]).glob("cad120/subject1/*.json"))
        videos = [*map(read_tracks, files[: 1 if tiny else None])]
    else:
        videos = [crowd(config, 2 if tiny else {"compact": 256, "paper": 26}[name])]
    scenes = [Scene(video, config, names) for video in videos]
    examples = Examples(scenes)
    run = Run(config, examples, TrainingOptions(architecture=config.architecture))
    parts = [whole_inputs(scene, np.arange(len(scene.plan().windows))) for scene in scenes]
    rows = {
        key: torch.from_numpy(np.concatenate([part[key] for part in parts])) for key in parts[0]
    }
    network, count = GCT(config), len(rows["boxes"])
    targets = torch.randint(network.head.out_features, (count, config.architecture.horizon + 1))
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)

    def ours():
        return [
            *run.train_epoch(varied_examples(videos, config, names, rng) if real else examples, rng)
        ]

    def plain():
        for batch in torch.randperm(count).tensor_split(-(-count // 256)):
            logits = network.on_windows(**{key: x[batch] for key, x in rows.items()})
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits.mT, targets[batch]).backward()
            optimizer.step()

    report("milliseconds", with_lead(side_by_side(benchmark, tiny, ours, {"plain loop": plain})))
