"""The `tracks`, `stream` and `windows` workloads, through Python, against every peer."""

import os
from pathlib import Path

import numpy as np
import pytest

from benchmarks.contest import Contest
from benchmarks.scenes import SHAPES, crowd, model_of
from benchmarks.workloads import stream_workload, tracks_workload, windows_workload
from vrf_fast import read_tracks
from vrf_fast.config import PRESETS
from vrf_fast.readers.find import find_track_files

PAIRS = 6000  # in a scene: far more patterns of labels than the engine keeps
presets = pytest.mark.parametrize("name", PRESETS)
threaded = pytest.mark.parametrize("threads", [1, 2])


@pytest.fixture
def contest(benchmark, record_property, tiny):
    def run(title, name, workload, threads=1, precision="fp32"):
        found = Contest(benchmark, tiny, name, threads, precision).run(workload)
        facts = {"workload": title, "model": name, "threads": threads, "precision": precision}
        benchmark.extra_info.update(facts | found)
        record_property("contest", benchmark.extra_info)

    return run


@pytest.fixture
def sample(tiny):
    return 4 if tiny else 128


def scene(name, tracks, tiny):
    return crowd(
        model_of(name).config, 12 if tiny else max(PAIRS // (tracks * (tracks - 1)), 40), tracks
    )


@threaded
@presets
def test_tracks(contest, tiny, sample, name, threads):
    contest(
        "tracks, 30 pairs", name, tracks_workload(name, [scene(name, 6, tiny)], sample), threads
    )


@pytest.mark.real_data
@threaded
@presets
def test_cad120(contest, tiny, sample, name, threads):
    files = find_track_files([Path(os.environ["VRF_DATA"]) / "cad120" / "subject4"])
    videos = [read_tracks(path) for path in files[: 1 if tiny else None]]
    contest("tracks, CAD-120", name, tracks_workload(name, videos, sample), threads)


@pytest.mark.parametrize(("tracks", "threads"), [(6, 1), (6, 2), (2, 1)])
@presets
def test_stream(contest, benchmark, tiny, name, tracks, threads):
    pairs = tracks * (tracks - 1)
    workload = stream_workload(name, tracks, 14 if tiny else PAIRS // pairs)
    contest(f"stream, {pairs} pairs", name, workload, threads)
    benchmark.extra_info["p99"] = 1e6 * np.percentile(benchmark.stats.stats.data, 99) / pairs


@threaded
@pytest.mark.parametrize("count", [256, 1])
@presets
def test_windows(contest, tiny, sample, name, count, threads):
    workload = windows_workload(name, min(count, 4) if tiny else count, sample)
    contest(f"windows, {count}", name, workload, threads)


@pytest.mark.parametrize("name", [name for name in SHAPES if name not in PRESETS])
def test_other_sizes(contest, tiny, sample, name):
    contest("tracks, 30 pairs", name, tracks_workload(name, [scene(name, 6, tiny)], sample // 2))


@pytest.mark.parametrize("tracks", [2, 50])
def test_other_crowds(contest, tiny, sample, tracks):
    workload = tracks_workload("compact", [scene("compact", tracks, tiny)], sample)
    contest(f"tracks, {tracks * (tracks - 1):,} pairs", "compact", workload)


@pytest.mark.parametrize("kind", ["tracks", "windows"])
@presets
def test_int8(contest, tiny, sample, name, kind):
    if kind == "tracks":
        title, workload = "tracks, 30 pairs", tracks_workload(name, [scene(name, 6, tiny)], sample)
    else:
        title, workload = "windows, 256", windows_workload(name, 4 if tiny else 256, sample)
    contest(title, name, workload, precision="int8")
