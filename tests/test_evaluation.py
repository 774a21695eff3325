import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import (
    accuracy_score,
    average_precision_score,
    log_loss,
    roc_curve,
    top_k_accuracy_score,
)

from tests.support import make_config, random_model, resized
from vrf_fast import Forecaster, Relation, Tracks, VrfError
from vrf_fast.evaluation.baselines import count_transitions, transition_forecast
from vrf_fast.evaluation.bootstrap import intervals
from vrf_fast.evaluation.cases import Cases
from vrf_fast.evaluation.evaluate import evaluate
from vrf_fast.evaluation.metrics import CALIBRATION_BINS, Scorer
from vrf_fast.evaluation.recall import Recall
from vrf_fast.evaluation.warning import early_warning


def cases_of(truth, present, **columns):
    ones = np.ones(len(truth), int)
    given = dict.fromkeys(["step", "source", "video", "pair", "remaining"], ones)
    given |= {"slot": np.arange(len(truth))} | {k: np.array(v) for k, v in columns.items()}
    return Cases(truth, present, ones > 0, ones > 0, **given)


def calibration_error(correct, confidence):
    observed, stated = calibration_curve(
        correct, confidence, n_bins=CALIBRATION_BINS, strategy="uniform"
    )
    sizes = np.histogram(-confidence, -np.linspace(0, 1, CALIBRATION_BINS + 1)[::-1])[0][::-1]
    return np.average(abs(observed - stated), weights=sizes[sizes > 0])


@given(st.integers(0, 1000))
def test_one_label_metrics_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    then, now = rng.integers(3, size=(2, 80))
    p = rng.integers(1, 5, (80, 3)).astype(float)  # with many ties
    p /= p.sum(1, keepdims=True)
    weights, hot = rng.integers(3, size=80).astype(float), np.eye(3, dtype=bool)
    precisions = average_precision_score(hot[then], p, average=None, sample_weight=weights)
    assert Scorer(cases_of(hot[then], hot[now]), p, False, [0, 2]).scores(weights) == pytest.approx(
        {
            "accuracy": accuracy_score(then, p.argmax(1), sample_weight=weights),
            "log_loss": log_loss(then, p, sample_weight=weights),
            "map": precisions.mean(),
            "calibration_error": calibration_error(
                *(column.repeat(weights.astype(int)) for column in (then == p.argmax(1), p.max(1)))
            ),
            "event_map": precisions[[0, 2]].mean(),
            "change_ap": average_precision_score(
                then != now, 1 - p[hot[now]], sample_weight=weights
            ),
        }
    )


@given(st.integers(0, 1000))
def test_many_label_metrics_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    (then, now), p = rng.random((2, 60, 3)) < 0.4, rng.integers(1, 8, (60, 3)) / 8
    scores = Scorer(cases_of(then, now), p, True, [1]).scores(np.ones(60))
    assert scores == pytest.approx(
        {
            "accuracy": then[np.arange(60), p.argmax(1)].mean(),
            "log_loss": log_loss(then.ravel(), p.ravel()),
            "map": average_precision_score(then, p),
            "calibration_error": calibration_error(then[np.arange(60), p.argmax(1)], p.max(1)),
            "event_map": average_precision_score(then[:, 1], p[:, 1]),
            "change_ap": average_precision_score((then != now).ravel(), abs(now - p).ravel()),
        }
    )


@given(st.integers(0, 1000))
def test_recall_of_lone_pairs_is_top_k_accuracy(seed):
    rng = np.random.default_rng(seed)
    then, p, hot = rng.integers(30, size=70), rng.random((70, 30)), np.eye(30, dtype=bool)
    scores = Recall(cases_of(hot[then], hot[then]), p, 30).scores(np.ones(70))
    balance = 1 / np.bincount(then)[then]
    for name, weights in {"recall_at_10": None, "mean_recall_at_10": balance}.items():
        expected = top_k_accuracy_score(then, p, k=10, labels=range(30), sample_weight=weights)
        assert scores[name] == pytest.approx(expected)


def test_the_pairs_of_a_key_frame_compete_and_none_does_not():
    p = np.array([[0.9] * 9 + [1], [0.5, 0.4] + [0] * 7 + [1], [0.1] * 9 + [1]])
    truth = np.zeros((3, 10), bool)
    truth[[0, 1, 1, 2, 2], [0, 0, 1, 1, 9]] = True
    scores = Recall(cases_of(truth, truth, slot=[0, 0, 1]), p, 9).scores(np.ones(3))
    assert scores["recall_at_10"] == pytest.approx((2 / 3 + 1) / 2)
    assert scores["mean_recall_at_10"] == pytest.approx((1 + 1 / 2) / 2)


@given(st.integers(0, 1000))
def test_the_alarm_is_a_point_of_the_roc_curve(seed):
    rng, hot = np.random.default_rng(seed), np.eye(2, dtype=bool)
    then, flip = rng.integers(2, size=200), rng.integers(40, size=200) / 40
    cases = cases_of(hot[then], hot[0 * then])
    warning = early_warning(cases, np.stack([1 - flip, flip], 1), False, 0.1, 0.5)
    false, true, _ = roc_curve(then, flip, drop_intermediate=False)
    assert warning.called == pytest.approx(true[false <= 0.1].max())
    assert warning.false_alarms == pytest.approx(false[false <= 0.1].max())


def test_a_lead_is_an_unbroken_run_of_alarms():
    """The label changes at slot 9. Alarms come at 5, 7 and 8."""
    slot, step = np.arange(9).repeat(4), np.tile([1, 2, 3, 4], 9)
    hot, flip = np.eye(2, dtype=bool), np.isin(slot, [5, 7, 8]) * 0.8
    cases = cases_of(hot[(slot + step >= 9) * 1], hot[0 * slot], slot=slot, step=step)
    warning = early_warning(cases, np.stack([1 - flip, flip], 1), False, 0, 0.5)
    assert (warning.changes, warning.called, warning.lead_seconds) == (1, 1, 1)


def test_intervals_draw_whole_videos():
    values = np.random.default_rng(0).normal(size=100).repeat(50)
    cases = cases_of(values, values, source=np.arange(100).repeat(50))
    low, high = intervals(lambda w: {"mean": np.average(values, weights=w)}, cases)["mean"]
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.2)


@pytest.mark.parametrize("multi_label", [False, True])
def test_transition_counts(multi_label):
    hot = np.eye(2, dtype=bool)
    cases = cases_of(hot[[0, 0, 0, 1, 1] * 100], hot[[0, 0, 0, 0, 1] * 100])
    forecast = transition_forecast(cases, count_transitions(cases, 1, multi_label))
    np.testing.assert_allclose(forecast[3:5], [[0.75, 0.25], [0, 1]], atol=2e-3)


def grasp(name, relations=True):
    """Six key frames; the label changes at the fourth, and the cup is hidden at the last."""
    return Tracks(
        frames=[*range(6), *range(5)],
        ids=[0] * 6 + [1] * 5,
        categories={0: "hand", 1: "cup"},
        boxes=[[0, 0, 50, 50]] * 11,
        fps=3,
        frame_size=(640, 480),
        relations=[Relation(0, 1, "near", 0, 3), Relation(0, 1, "holding", 3, 6)] * relations,
        name=name,
    )


MODEL = random_model(make_config(resized("compact", horizon=2), pairs=(("hand", "cup"),)))


def test_scores_of_a_scene_counted_by_hand():
    forecaster = Forecaster(dataclasses.replace(MODEL, events=("holding",)))
    evaluation = evaluate(forecaster, [grasp("a"), grasp("b")])
    assert (evaluation.videos, evaluation.windows, evaluation.cases) == (2, 10, 18)
    repeat = evaluation.results["repeat_last"]
    assert [scores["accuracy"] for scores in repeat.steps.values()] == pytest.approx([4 / 5, 2 / 4])
    assert repeat.pooled["change_ap"] == pytest.approx(3 / 9)
    assert repeat.pooled["event_map"] == pytest.approx(1 / 2 + 1 / 2 * 6 / 9)

    p = forecaster.forecast(grasp("a")).probabilities[:5, 1]
    expected = -np.log(p[np.arange(5), [1, 1, 0, 0, 0]]).mean()
    assert evaluation.results["model"].steps[1]["log_loss"] == pytest.approx(expected)


def test_a_window_counts_even_if_only_its_present_is_known():
    video = grasp("a")
    video.frame_count, video.relations = 5, (Relation(0, 1, "near", 0, 5),)
    assert evaluate(Forecaster(MODEL), [video]).windows == 5


def test_hidden_labels_reach_the_scores_but_not_the_model():
    forecaster = Forecaster(MODEL)
    steps = evaluate(forecaster, [grasp("a")], ignore_labels=True).results["model"].steps
    p = forecaster.forecast(grasp("a", relations=False)).probabilities[:5, 0]
    assert steps[0]["log_loss"] == pytest.approx(-np.log(p[np.arange(5), [1, 1, 1, 0, 0]]).mean())


def test_nothing_to_score():
    with pytest.raises(VrfError, match="a: nothing to score"):
        evaluate(Forecaster(MODEL), [grasp("a", relations=False)])
