import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep

import numpy as np
import pytest
import supervision
from hypothesis import given
from hypothesis import strategies as st

from tests.live import assert_equals_the_file, frames_of, play
from tests.strategies import worlds
from tests.support import SIZE, make_config, random_arguments, random_model, random_tracks, resized
from vrf_fast import Forecaster, Tracks, VrfError, VrfWarning
from vrf_fast.demo import CUP, GRASP, HAND, drinking_scene
from vrf_fast.integrations.supervision import from_supervision

MODEL = Forecaster(random_model(make_config()))
BOXES = np.array([[10, 20, 110, 220], [90, 40, 300, 200]])
PAIR = [7, 9], ["hand", "cup"], BOXES
slowly = pytest.mark.filterwarnings("ignore:frames come less often")


def stream(**options):
    return MODEL.stream(frame_size=SIZE, **options)


def at(times):
    """The results of a still pair."""
    live = stream()
    return [result for time in times if (result := live.update(time, *PAIR))]


@slowly
@given(worlds())
def test_a_stream_equals_the_file(world):
    model, tracks = Forecaster(world[0]), Tracks(**world[1])
    assert_equals_the_file(play(model.stream(frame_size=SIZE), tracks), model.forecast(tracks))


@slowly
@given(
    st.sampled_from([0, 1.8e9]),
    st.lists(st.sampled_from([0.03, 0.1, 0.3, 0.35, 0, -0.05, 1, 3.5, 60, -2]), max_size=60),
    st.booleans(),
)
def test_on_any_clock_with_tracks_that_come_and_go(start, gaps, strings):
    times = start + 200 + np.cumsum([0, 0.1, *gaps])
    arguments = random_arguments(MODEL.config, len(gaps), frames=len(times), labelled=False)
    ids = arguments["ids"] + 100 * ((arguments["frames"] + arguments["ids"]) // 9)
    categories = [arguments["categories"][id_] for id_ in arguments["ids"]]
    arguments |= {"ids": ids.astype(str) if strings else ids, "categories": categories}
    tracks = Tracks(**arguments | {"fps": None, "times": times})
    assert_equals_the_file(play(stream(), tracks), MODEL.forecast(tracks))


def test_threads_with_a_stream_each():
    def run(seed):
        results = play(stream(), random_tracks(MODEL.config, seed, tracks=6, frames=60))
        return np.concatenate([result.probabilities for result in results.values()])

    with ThreadPoolExecutor(4) as pool:
        for seed, together in enumerate(pool.map(run, range(8))):
            np.testing.assert_array_equal(together, run(seed))


@pytest.mark.parametrize("start", [0, 1.8e9, -30])
def test_jitter_and_dropped_frames_lose_no_key_frame(start):
    rng = np.random.default_rng(0)
    times = start + 0.03 + np.arange(598) / 30 + rng.uniform(-0.025, 0.025, 598)
    assert (np.diff(times) < 0).any()
    results = at(times[rng.random(598) > 0.3])
    assert [r.key_frames_seen[0] for r in results] == [*range(1, 11), *[10] * 50]
    assert [(r.restarted, r.slow) for r in results] == [(True, False), *[(False, False)] * 59]


def test_a_short_pause_is_masked():
    last = at([*np.arange(12) / 3, 15 / 3])[-1]
    assert (last.key_frames_seen[0], last.restarted, last.slow) == (7, False, False)


@pytest.mark.parametrize("time", [1000, 25 / 3, 0, 4.8])
def test_a_long_pause_or_a_jump_back_starts_afresh(time):
    last, (fresh,) = at([*np.arange(16) / 3, time])[-1], at([time])
    assert (last.time, last.restarted) == (time, True)
    np.testing.assert_array_equal(last.probabilities, fresh.probabilities)


def test_a_late_or_repeated_frame_is_dropped():
    assert [result.time for result in at([0, 1 / 3, 1 / 3, 0.3, 2 / 3])] == [0, 1 / 3, 2 / 3]


@pytest.mark.parametrize("gap", [1, 0.5, 33])
def test_slow_input_is_flagged(gap):
    with pytest.warns(VrfWarning, match="less often than the model's key frames") as caught:
        results = at(np.arange(12) * gap)
    assert (results[1].slow, results[-1].slow, len(caught)) == (False, True, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": np.nan}, "must be in seconds"),
        ({"time": 1.8e12}, "must be in seconds"),
        ({"ids": [7, 7]}, "box 1: it has the same id as box 0"),
        ({"ids": [7]}, "must have shapes"),
        ({"ids": [7, 9.5]}, "whole numbers"),
        ({"ids": [7, 2**70]}, "too large"),
        ({"ids": ["a", "b"]}, "all integers or all strings"),
        ({"boxes": BOXES[:, ::-1]}, "box 0: it is inverted"),
        ({"boxes": BOXES * [[1], [np.inf]]}, "box 1: it is not finite"),
        ({"boxes": BOXES * 1e9}, "far outside"),
        ({"boxes": BOXES / 640}, "fractions of the frame"),
        ({"relations": [(7, 7, "near")]}, "relation 0: .* itself"),
        ({"ids": range(5), "categories": ["cup"] * 5, "boxes": [BOXES[0]] * 5}, "7 live .* is 6"),
    ],
)
def test_a_refused_update_changes_nothing(change, message):
    live = stream(max_tracks=6)
    live.update(0, *PAIR)
    with pytest.raises(VrfError, match=f"the frame at .*{message}"):
        live.update(
            **dict(zip(["ids", "categories", "boxes"], PAIR, strict=True), time=0.34) | change
        )
    np.testing.assert_array_equal(
        live.update(0.37, *PAIR).probabilities, at([0, 0.37])[1].probabilities
    )


def test_tracks_that_left_make_room():
    live = stream(max_tracks=2)
    live.update(0, *PAIR)
    with pytest.raises(VrfError, match="4 live tracks"):
        live.update(12 / 3, [1, 2], *PAIR[1:])
    assert live.update(13 / 3, [1, 2], *PAIR[1:]).subject_id.tolist() == [1, 2]


def test_string_ids_leave_nothing_behind():
    live, sizes = stream(), []
    tracemalloc.start()
    for i in range(3000):
        live.update(i / 3, [f"hand{i // 2}", f"cup{i}"], *PAIR[1:])
        if i in (999, 2999):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 20_000


def test_a_relation_says_nothing_of_other_pairs():
    result = stream().update(0, *PAIR, relations=[(7, 9, "Holding")])
    assert result.likeliest(7, 9) == ("holding", 1)
    np.testing.assert_array_equal(result.pair(9, 7), at([0])[0].pair(9, 7))
    result = stream().update(0, *PAIR, all_relations=True)
    assert result.likeliest(7, 9) == ("none", 1)


def test_unknown_categories_are_skipped_with_one_warning():
    live = stream(rename={"Mug": "cup"})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for time in (0, 0.4):
            result = live.update(time, [1, 2, 3], ["hand", "mug", "dog"], BOXES[[0, 1, 1]])
    assert (result.subject.tolist(), len(caught)) == (["hand", "cup"], 1)
    assert "'dog' is skipped" in str(caught[0].message)


def test_missing_or_foreign_visual_features_are_refused():
    model = Forecaster(
        random_model(make_config(resized("compact", features=("visual",), d_visual=3)))
    )
    _, arguments, options = next(frames_of(random_tracks(model.config, presence=1)))
    live, visual = model.stream(frame_size=SIZE), options["visual"]
    with pytest.raises(VrfError, match="box 0: it has no visual features"):
        live.update(*arguments)
    visual.vectors[1, 0] = np.nan
    with pytest.raises(VrfError, match="crop 1: a value is not finite"):
        live.update(*arguments, visual=visual)
    visual.ids, visual.vectors = np.delete(visual.ids, 1, 0), np.delete(visual.vectors, 1, 0)
    with pytest.raises(VrfError, match=r"its union with box \d has no visual features"):
        live.update(*arguments, visual=visual)
    visual.backbone = "other"
    with pytest.raises(VrfError, match="from other"):
        live.update(*arguments, visual=visual)


def test_the_questions_see_the_grasp_coming():
    tracks = drinking_scene()
    tracks.relations = ()
    results = play(Forecaster.load().stream(frame_size=SIZE), tracks)
    early, before, after = (results[round(30 * s)] for s in (1, GRASP - 1 / 3, GRASP + 1))
    assert early.seconds_until(HAND, CUP, "holding") is None
    assert 0 < before.seconds_until(HAND, CUP, "holding") <= 1
    assert after.seconds_until(HAND, CUP, "holding", threshold=0.8) == 0
    assert [before.likeliest(HAND, CUP, step=s)[0] for s in (0, 3)] == ["not_holding", "holding"]
    assert before.likeliest(HAND, 99) is before.seconds_until("x", CUP, "holding") is None
    with pytest.raises(VrfError, match="lacks 'hodling'"):
        before.seconds_until(HAND, CUP, "hodling")


def test_supervision():
    detections = supervision.Detections(
        BOXES[[0, 1, 1]].astype(np.float32), class_id=np.array([1, 0, 0])
    )
    with pytest.raises(VrfError, match="no tracker_id"):
        from_supervision(detections)
    detections.tracker_id = np.array([7, 9, -1])
    by_number = from_supervision(detections, ["cup", "hand"])
    detections["class_name"] = np.array(["hand", "cup", "cup"])
    for columns in (by_number, from_supervision(detections)):
        result = stream().update(0, *columns)
        np.testing.assert_array_equal(result.probabilities, at([0])[0].probabilities)
    assert len(stream().update(0, *from_supervision(supervision.Detections.empty()))) == 0


def test_threads_change_no_bit_and_sleep_between_updates():
    config = make_config()
    model, tracks = Forecaster(random_model(config)), random_tracks(config, tracks=12)
    before = set(Path("/proc/self/task").iterdir())
    stream = model.stream(frame_size=SIZE, threads=3)
    threaded, alone = play(stream, tracks), play(model.stream(frame_size=SIZE), tracks)
    for frame, result in alone.items():
        np.testing.assert_array_equal(threaded[frame].probabilities, result.probabilities)
    helpers = set(Path("/proc/self/task").iterdir()) - before
    assert len(helpers) == 2
    for _ in range(500):
        if all((task / "stat").read_text().rpartition(") ")[2][0] == "S" for task in helpers):
            return
        sleep(0.01)
    pytest.fail("a helper is still running")
