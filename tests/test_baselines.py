"""The networks beside GCT, and rollouts."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.support import assert_close, make_config, random_model, random_tracks, torch_forecast
from tests.test_training import OPTIONS, TINY, approach
from vrf_fast import Forecaster
from vrf_fast.evaluation.cases import cases_of
from vrf_fast.evaluation.metrics import Scorer
from vrf_fast.nn.baselines import NETWORKS, mix_window
from vrf_fast.nn.gct import GCT
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.training.examples import Examples
from vrf_fast.training.lesson import prepare
from vrf_fast.training.loop import fit
from vrf_fast.training.predict import predict


@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "GCT"])
def test_each_learns_from_boxes_and_cannot_see_later_tokens(name):
    options = replace(OPTIONS, epochs=20)
    lesson = prepare([approach(seed) for seed in range(24)], options)
    network = fit(lesson, options, NETWORKS[name]).best
    scenes = lesson.scenes([approach(seed) for seed in range(100, 106)])
    (cases, scored), examples = cases_of(scenes), Examples(scenes)
    p = predict(network, examples, ["boxes"])["boxes"][scored]
    assert Scorer(cases, p, False, [0]).scores(np.ones(len(p)))["event_map"] > 0.8

    batch, _ = next(examples.batches(50))
    inputs = network.embed_windows(batch.selection), batch.selection.rows >= 0
    with torch.no_grad():
        full, short = network(*inputs, batch.tokens), network(*inputs, batch.tokens[:, :-1])
    assert_close(full[:, :-1], short[:, :-1])
    assert (full[:, -1] - short[:, -1]).abs().max() > 0.01


def test_literal_eq_2_equals_its_adjacency_matrix():
    nodes, present = torch.randn(1, 4, 3, 5, dtype=torch.float64), torch.tensor([[0, 1, 1, 1]]) > 0
    is_predicate = torch.tensor([False, True, False] * 3)
    a = (is_predicate[:, None] != is_predicate) + torch.eye(9, dtype=torch.float64)
    d = torch.diag(a.sum(1) ** -0.5)
    expected = d @ a @ d @ nodes[0, 1:].flatten(0, 1)
    assert_close(mix_window(nodes, present)[0, 1:].flatten(0, 1), expected, 1e-6)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("labelled", [False, True])
def test_the_engines_rollout_equals_pytorchs(multi_label, labelled):
    config = make_config(replace(TINY, horizon=4, decoder_layers=2), multi_label=multi_label)
    model, tracks = random_model(config), random_tracks(config, labelled=labelled)
    rolled = Forecaster(model).forecast(tracks, rollout=True).probabilities
    assert_close(rolled, torch_forecast(model, tracks, rollout=True))
    assert abs(rolled - torch_forecast(model, tracks))[:, 2:].max() > 0.02


def test_a_rollout_is_the_network_given_its_own_choices():
    network = GCT.of(random_model(make_config(TINY)))
    frames, present = torch.randn(9, 4, 16), torch.ones(9, 4, dtype=torch.bool)
    tokens = torch.zeros(9, 6, 4)
    rolled = network.forecast(frames, present, tokens[:, :4], rollout=True).detach()
    tokens[:, 3:5] = torch.eye(4)[rolled[:, :2].argmax(-1)]
    assert_close(network(frames, present, tokens)[:, 2].softmax(-1).detach(), rolled[:, 2])


def test_pytorchs_settings_equal_the_engines():
    config = make_config(TINY)
    model, videos = random_model(config), [random_tracks(config, seed) for seed in range(2)]
    scenes = [Scene(video, config, Names(config.vocabulary)) for video in videos]
    scored, examples = cases_of(scenes, 0)[1], Examples(scenes)
    settings = {"labels": {}, "boxes": {"ignore_labels": True}, "rollout": {"rollout": True}}
    found = predict(GCT.of(model), examples, [*settings, "observation"])
    for setting, options in settings.items():
        served = [Forecaster(model).forecast(video, **options).probabilities for video in videos]
        assert_close(found[setting][scored], np.concatenate(served)[scored])
    assert found["observation"][scored[:, 0], 0].max() < 1
