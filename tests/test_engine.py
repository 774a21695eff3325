"""What must not change a forecast, and what the engine refuses."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.strategies import worlds
from tests.support import (
    SIZE,
    assert_close,
    keys,
    make_config,
    random_arguments,
    random_model,
    random_tracks,
    resized,
    torch_forecast,
)
from vrf_fast import Forecaster, Tracks, VisualFeatures, VrfError, _core

CONFIG = make_config()
MODEL = random_model(CONFIG)


@given(worlds(), st.integers(1, 20))
def test_later_frames_never_change_earlier_forecasts(world, cut):
    model, arguments = world
    rng, later = np.random.default_rng(cut), arguments["frames"] >= cut
    kept = ~later | (rng.random(len(later)) < 0.7)
    boxes = arguments["boxes"] + 80 * later[:, None] * rng.random((len(later), 1))
    changed = arguments | {
        "frames": arguments["frames"][kept],
        "ids": arguments["ids"][kept],
        "boxes": boxes[kept],
        "relations": [
            r._replace(end=max(r.begin, min(r.end, cut))) for r in arguments["relations"]
        ],
    }
    if visual := arguments["visual"]:
        rows = np.isin(visual.ids, changed["ids"]).all(1)
        changed["visual"] = VisualFeatures(
            frames=visual.frames[rows],
            ids=visual.ids[rows],
            vectors=(visual.vectors + (visual.frames >= cut)[:, None])[rows],
            backbone=visual.backbone,
        )
    forecaster = Forecaster(model)
    a, b = (forecaster.forecast(Tracks(**given)) for given in (arguments, changed))
    np.testing.assert_array_equal(a.probabilities[a.frame < cut], b.probabilities[b.frame < cut])


@given(worlds(), st.integers(1, 30))
def test_chunk_size_changes_nothing(world, chunk_size):
    forecaster, tracks = Forecaster(world[0]), Tracks(**world[1])
    whole = forecaster.forecast(tracks)
    chunks = list(forecaster.forecast_chunks(tracks, chunk_size=chunk_size))
    assert [key for chunk in chunks for key in keys(chunk)] == keys(whole)
    assert max(map(len, chunks)) < chunk_size + 12  # a key frame has at most 12 pairs
    np.testing.assert_array_equal(
        np.concatenate([c.probabilities for c in chunks]), whole.probabilities
    )


@pytest.mark.parametrize("features", [("visual", "motion"), CONFIG.architecture.features])
def test_threads_change_nothing_in_a_long_scene(features):
    config = make_config(resized("compact", features=features, d_visual=24))
    model, tracks = random_model(config), random_tracks(config, tracks=7, frames=120)
    alone = Forecaster(model, threads=1).forecast(tracks).probabilities
    assert len(alone) > 4000
    assert_close(alone, torch_forecast(model, tracks))
    for threads in (2, 5):
        together = Forecaster(model, threads=threads).forecast(tracks)
        np.testing.assert_array_equal(together.probabilities, alone)


def test_threads_share_one_large_window():
    model = random_model(make_config(resized("paper")))
    visual = np.random.default_rng(0).normal(size=(1, 12, 3, 1536))
    boxes = np.tile([0, 0, 30, 30], (1, 12, 2, 1)) + np.arange(24).reshape(12, 2, 1)
    alone, together = (
        Forecaster(model, threads=n).forecast_windows(
            boxes, [[0, 1]], frame_size=SIZE, visual=visual
        )
        for n in (1, 2)
    )
    np.testing.assert_array_equal(together, alone)


def test_python_threads_share_a_forecaster():
    forecaster = Forecaster(MODEL, threads=2)
    videos = [random_tracks(CONFIG, seed, tracks=5, frames=60) for seed in range(8)]
    in_turn = [Forecaster(MODEL).forecast(video).probabilities for video in videos]
    with ThreadPoolExecutor(4) as pool:
        for result, expected in zip(pool.map(forecaster.forecast, videos), in_turn, strict=True):
            np.testing.assert_array_equal(result.probabilities, expected)


def test_interleaved_chunks_keep_their_own_state():
    forecaster = Forecaster(MODEL)
    videos = [random_tracks(CONFIG, seed, presence=1) for seed in (1, 2)]
    turns = zip(*(forecaster.forecast_chunks(v, chunk_size=1) for v in videos), strict=True)
    for video, chunks in zip(videos, zip(*turns, strict=True), strict=True):
        joined = np.concatenate([chunk.probabilities for chunk in chunks])
        np.testing.assert_array_equal(joined, forecaster.forecast(video).probabilities)


def windows(count=2):
    return {
        "boxes": np.tile(np.float32([10, 10, 50, 50]), (count, 12, 2, 1)),
        "categories": np.zeros((count, 2), np.int32),
        "frame_size": SIZE,
    }


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("calls", [0, 2])
def test_a_forked_process_can_use_and_drop_a_threaded_forecaster(calls):
    held = [Forecaster(MODEL, threads=2)]
    expected = held[0].forecast_windows(**windows(200))

    def in_the_child():
        for _ in range(calls):
            np.testing.assert_array_equal(held[0].forecast_windows(**windows(200)), expected)
        held.clear()

    child = multiprocessing.get_context("fork").Process(target=in_the_child)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_the_gil_is_released():
    """With switching all but off, this thread runs again only if the engine lets it."""
    forecaster, given, order = Forecaster(MODEL, threads=1), windows(2000), []

    def forecast_until_python_has_run():
        for _ in range(300):
            if not order:
                forecaster.forecast_windows(**given)
        order.append("engine")

    worker = threading.Thread(target=forecast_until_python_has_run)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        worker.start()
        order.append("python")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert order == ["python", "engine"]


def test_ignoring_labels_equals_having_none():
    forecaster, arguments = Forecaster(MODEL), random_arguments(CONFIG)
    ignored = forecaster.forecast(Tracks(**arguments), ignore_labels=True).probabilities
    bare = forecaster.forecast(Tracks(**arguments | {"relations": ()})).probabilities
    np.testing.assert_array_equal(ignored, bare)
    assert abs(ignored - forecaster.forecast(Tracks(**arguments)).probabilities).max() > 0.1


def test_instruction_set_can_be_forced(monkeypatch):
    slowest = _core.instruction_sets()[-1]
    monkeypatch.setenv("VRF_INSTRUCTION_SET", slowest)
    assert Forecaster(MODEL).instruction_set == slowest
    absent = "avx2" if slowest == "neon" else "neon"
    with pytest.raises(
        VrfError, match=f"cannot run the instruction set '{absent}'; it has .*{slowest}"
    ):
        Forecaster(MODEL, instruction_set=absent)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"boxes": np.zeros((2, 10, 2, 4))},
            r"boxes has shape \(2, 10, 2, 4\), not \(2, 12, 2, 4\)",
        ),
        ({"boxes": np.full((2, 12, 2, 4), np.nan)}, "window 0: a box is not finite"),
        ({"boxes": windows()["boxes"][..., ::-1]}, "window 0: a box is inverted"),
        ({"categories": [[0, 0], [0, 3]]}, "window 1: its categories are not a pair"),
        ({"present": np.zeros((2, 12, 2), bool)}, "no key frame of its history has both boxes"),
        ({"labels": np.ones((2, 10, 4), bool)}, "its labels exclude each other"),
    ],
)
def test_bad_windows(change, message):
    with pytest.raises(VrfError, match=message):
        Forecaster(MODEL).forecast_windows(**windows() | change)


def test_visual_features_are_never_made_up():
    config = make_config(resized("compact", features=("visual",), d_visual=4))
    forecaster, arguments = Forecaster(random_model(config)), random_arguments(config, presence=1)
    given = vars(arguments["visual"])
    short = {name: given[name][:-2] for name in ("frames", "ids", "vectors")}
    for visual, message in [
        (None, "needs visual features"),
        (VisualFeatures(**given | {"backbone": "other"}), "from other; the model's .* from noise"),
        (VisualFeatures(**given | short), "frame 15: no visual features for track"),
    ]:
        with pytest.raises(VrfError, match=message):
            forecaster.forecast(Tracks(**arguments | {"visual": visual}))


def test_too_many_pairs():
    with pytest.raises(VrfError, match="frame 0: its 400 tracks make more pairs than the limit"):
        Forecaster(MODEL).forecast(
            random_tracks(CONFIG, tracks=400, frames=1, presence=1, labelled=False)
        )
