"""The Tracks type, the clock, and the choice of pairs and labels."""

from fractions import Fraction

import numpy as np
import pytest

from tests.support import keys, make_config, random_arguments, random_model
from vrf_fast import Forecaster, Relation, Tracks, VrfError, VrfWarning
from vrf_fast.tracks.key_frames import clock_key_frames

CONFIG = make_config(pairs=(("hand", "cup"),))
FORECASTER = Forecaster(random_model(CONFIG))
BOX = [10, 20, 60, 90]


def hand_and_cup(hand, cup, **changes):
    given = {
        "frames": [*hand, *cup],
        "ids": [1] * len(hand) + [2] * len(cup),
        "categories": {1: "hand", 2: "cup"},
        "boxes": [BOX] * (len(hand) + len(cup)),
        "fps": 3,
        "frame_size": (640, 480),
    }
    return Tracks(**given | changes)


@pytest.mark.parametrize(
    ("fps", "step", "frames", "slots"),
    [
        (30, 1, [0, 10, 20, 30], [0, 1, 2, 3]),
        (25, 1, [0, 9, 17, 25], [0, 1, 2, 3]),
        (30000 / 1001, 1, [0, 10, 20, 30], [0, 1, 2, 3]),
        (30, 4, [0, 12, 20, 32], [0, 1, 2, 3]),
        (2, 1, [0, 1, 2, 3], [0, 1, 3, 4]),
    ],
)
def test_clock(fps, step, frames, slots):
    tracks = hand_and_cup([0], [0], fps=fps, frame_step=step, frame_count=40)
    found = clock_key_frames(tracks, Fraction(1, 3))
    assert (found.frames[:4].tolist(), found.slots[:4].tolist()) == (frames, slots)


def test_clock_does_not_drift_in_a_day():
    frames = clock_key_frames(
        hand_and_cup([0], [0], fps=30, frame_count=30 * 86400), Fraction(1, 3)
    ).frames
    assert set(np.diff(frames)) == {10}


def test_a_pair_is_followed_through_three_hidden_key_frames():
    result = FORECASTER.forecast(hand_and_cup(range(10), [1, 2, 8]))
    assert result.frame.tolist() == [1, 2, 3, 4, 5, 8, 9]
    assert (result.seconds_since_seen * 3).round().tolist() == [0, 0, 1, 2, 3, 0, 1]
    assert {*result.subject, *result.subject_id} == {"hand", 1}
    assert {*result.object, *result.object_id} == {"cup", 2}


def test_what_counts_as_a_label():
    relations = [Relation(1, 2, "holding", 1, 3)]
    now = FORECASTER.forecast(hand_and_cup(range(4), [0, 1], relations=relations)).probabilities[
        :, 0
    ]
    none, holding = [0, 0, 0, 1], [1, 0, 0, 0]
    assert now[:3].tolist() == [none, holding, holding]
    assert now[3].min() > 0  # no box and no relation: unknown, so estimated


def test_row_order_id_type_and_letter_case_change_nothing():
    arguments = random_arguments(CONFIG, tracks=9, labelled=False)
    expected = FORECASTER.forecast(Tracks(**arguments))
    order = np.random.default_rng(0).permutation(len(arguments["ids"]))
    ids = arguments["ids"][order]
    changed = {
        "frames": arguments["frames"][order].astype(float),
        "ids": [f"track {id_:02}" for id_ in ids],
        "categories": [f" {arguments['categories'][id_].upper()}" for id_ in ids],
        "boxes": arguments["boxes"][order].tolist(),
    }
    actual = FORECASTER.forecast(Tracks(**arguments | changed))
    assert len(expected)
    assert keys(actual) == [(f, f"track {s:02}", f"track {o:02}") for f, s, o in keys(expected)]
    np.testing.assert_array_equal(actual.probabilities, expected.probabilities)


def test_no_boxes_give_no_forecasts():
    assert FORECASTER.forecast(hand_and_cup([], [])).probabilities.shape == (0, 6, 4)


def test_unknown_categories_are_skipped_or_renamed():
    tracks = hand_and_cup([0], [0], categories={1: "hand", 2: "Mug"})
    with pytest.warns(VrfWarning, match=r"skipped 1 track .*mug: 1.*knows cup, hand, head.*--map"):
        assert not len(FORECASTER.forecast(tracks))
    assert FORECASTER.forecast(tracks, rename={"mug": "cup"}).object.tolist() == ["cup"]
    with pytest.raises(VrfError, match="cannot map mug to glass"):
        FORECASTER.forecast(tracks, rename={"mug": "glass"})


def test_labels_in_another_vocabulary_are_not_taken_for_none():
    with pytest.warns(VrfWarning, match="grasping: 1"):
        foreign = FORECASTER.forecast(
            hand_and_cup([0, 1], [0, 1], relations=[Relation(1, 2, "grasping", 1, 2)])
        )
    bare = FORECASTER.forecast(hand_and_cup([0, 1], [0, 1]))
    np.testing.assert_array_equal(foreign.probabilities, bare.probabilities)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"boxes": [BOX, [0, 0, np.nan, 9]]},
            r"frame 5, track 2: the box \[0, 0, nan, 9\] is not finite",
        ),
        ({"boxes": [BOX, [50, 0, 9, 9]]}, "frame 5, track 2: the box .* is inverted"),
        ({"boxes": [BOX, [0, 0, 1e30, 9]]}, "far outside the frame"),
        ({"boxes": [[0.1, 0.1, 0.5, 0.5]] * 2}, "fractions of the frame"),
        ({"boxes": [BOX]}, "must have shapes"),
        ({"ids": [1, 1]}, "frame 5, track 1: the track appears twice"),
        ({"frames": [5, -1]}, "frame numbers start at 0"),
        ({"frames": [5, 5.5]}, "whole numbers"),
        ({"frames": [5, 10**12]}, "limit of 20,000,000 frames"),
        ({"frame_count": 3}, "the video has only 3 frames"),
        ({"frames": [5, 6], "frame_step": 2}, "off the frame step"),
        ({"fps": 0}, "the frame rate is 0"),
        ({"frame_size": (0, 480)}, "the frame size is 0x480"),
        ({"categories": {1: "hand"}}, "track 2: the track has no category"),
        ({"frames": [5, 6], "ids": [1, 1], "categories": ["hand", "cup"]}, "both 'hand' and 'cup'"),
        ({"relations": [Relation(1, 9, "near", 0, 1)]}, "there is no track 9"),
        ({"relations": [Relation(1, 2, "near", 4, 1)]}, "runs from frame 4 to frame 1"),
    ],
)
def test_bad_tracks(change, message):
    with pytest.raises(VrfError, match=f"^kitchen: .*{message}"):
        hand_and_cup([5], [5], name="kitchen", **change)
