import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, average_precision_score, log_loss

from tests.support import make_config, random_model, resized
from vrf_fast import Forecaster, Relation, Tracks, VrfError
from vrf_fast.evaluation.baselines import count_transitions, transition_forecast
from vrf_fast.evaluation.evaluate import evaluate
from vrf_fast.evaluation.metrics import Cases, Scorer


def cases_of(truth, present):
    ones = np.ones(len(truth), int)
    return Cases(truth, present, ones > 0, ones, ones)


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
            "event_map": average_precision_score(then[:, 1], p[:, 1]),
            "change_ap": average_precision_score((then != now).ravel(), abs(now - p).ravel()),
        }
    )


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


def test_hidden_labels_reach_the_scores_but_not_the_model():
    forecaster = Forecaster(MODEL)
    steps = evaluate(forecaster, [grasp("a")], ignore_labels=True).results["model"].steps
    p = forecaster.forecast(grasp("a", relations=False)).probabilities[:5, 0]
    assert steps[0]["log_loss"] == pytest.approx(-np.log(p[np.arange(5), [1, 1, 1, 0, 0]]).mean())


def test_nothing_to_score():
    with pytest.raises(VrfError, match="a: nothing to score"):
        evaluate(Forecaster(MODEL), [grasp("a", relations=False)])
