"""`Forecaster(device="cuda")` against the C++ core."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests.support import (
    SIZE,
    assert_close,
    keys,
    make_config,
    random_model,
    random_tracks,
    resized,
)
from vrf_fast import Forecaster
from vrf_fast.config import PRESETS
from vrf_fast.engine.gpu import runner

hardware = pytest.mark.hardware
SMALL = resized(
    "paper", history=3, horizon=2, d_graph=8, d_model=8, d_feed_forward=8, heads=2, d_visual=5
)


def both(architecture, **vocabulary):
    model = random_model(make_config(architecture, **vocabulary))
    return Forecaster(model, device="cuda"), Forecaster(model)


def assert_same(chunks, expected):
    assert [key for chunk in chunks for key in keys(chunk)] == keys(expected)
    assert_close(np.concatenate([chunk.probabilities for chunk in chunks]), expected.probabilities)


def test_chunks_while_the_rings_wrap_and_grow(monkeypatch):
    monkeypatch.setattr(runner, "_FIRST_CAPACITY", 1)
    gpu, cpu = both(SMALL, multi_label=True, has_none=False)
    tracks = random_tracks(gpu.config, tracks=6, frames=24)
    tracks.visual.vectors = tracks.visual.vectors.astype(np.float16)
    tracks.visual.vectors.flags.writeable = False
    chunks = list(gpu.forecast_chunks(tracks, chunk_size=100))
    assert len(chunks) > 4
    assert_same(chunks, cpu.forecast(tracks))


def test_a_video_after_an_abandoned_one_and_one_with_no_pairs():
    gpu, cpu = both(SMALL)
    next(gpu.forecast_chunks(random_tracks(gpu.config, 1, frames=3), chunk_size=1))
    for count in (1, 3):
        tracks = random_tracks(gpu.config, tracks=count, frames=4)
        assert_same([gpu.forecast(tracks)], cpu.forecast(tracks))


@pytest.mark.parametrize("count", [0, 5, pytest.param(3000, marks=hardware)])
def test_windows(count):
    gpu, cpu = both(SMALL)
    rng, length = np.random.default_rng(0), SMALL.history + 2
    corners = np.sort(rng.uniform(0, 480, (count, length, 2, 2, 2)), -2)
    present = rng.random((count, length, 2)) < 0.8
    present[:, -1] = True
    arguments = {
        "boxes": corners.reshape(count, length, 2, 4),
        "categories": rng.integers(3, size=(count, 2)),
        "frame_size": SIZE,
        "present": present,
        "labels": rng.integers(5, size=(count, SMALL.history, 1)) == np.arange(4),
        "visual": rng.normal(size=(count, length, 3, SMALL.d_visual)),
    }
    assert_close(gpu.forecast_windows(**arguments), cpu.forecast_windows(**arguments))


@hardware
@pytest.mark.parametrize("preset", PRESETS)
def test_long_videos_and_replayed_graphs(preset):
    gpu, cpu = both(PRESETS[preset])
    for seed in range(3):
        tracks = random_tracks(gpu.config, seed, tracks=7, frames=260)
        expected = cpu.forecast(tracks)
        assert_same([gpu.forecast(tracks)], expected)
        assert_same(list(gpu.forecast_chunks(tracks, chunk_size=200)), expected)


@hardware
def test_threads_share_a_forecaster():
    gpu, cpu = both(PRESETS["compact"])
    videos = [random_tracks(gpu.config, seed, frames=40 + seed % 3 * 30) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for actual, tracks in zip(pool.map(gpu.forecast, videos), videos, strict=True):
            assert_same([actual], cpu.forecast(tracks))


@hardware
def test_memory_does_not_grow_with_the_video():
    gpu, _ = both(PRESETS["compact"])
    peaks = []
    for frames in (2000, 2000, 16000):
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_reserved()
        gpu.forecast(random_tracks(gpu.config, tracks=6, frames=frames, presence=1))
        peaks.append(torch.cuda.max_memory_reserved() - before)
    assert peaks[2] < 200e6
