"""The engine, PyTorch and the float64 reference give the same probabilities."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.reference import Reference
from tests.strategies import configs, worlds
from tests.support import (
    SIZE,
    assert_close,
    keys,
    make_config,
    random_model,
    random_tracks,
    resized,
    torch_forecast,
)
from vrf_fast import Forecaster, Tracks, _core
from vrf_fast.nn.gct import GCT


def check(model, tracks):
    expected = Reference(model, tracks).forecasts()
    from_torch = torch_forecast(model, tracks)
    assert_close(from_torch, np.reshape(list(expected.values()), (-1, *from_torch.shape[1:])))
    for name in _core.instruction_sets():
        result = Forecaster(model, instruction_set=name).forecast(tracks)
        assert keys(result) == list(expected)
        assert_close(result.probabilities, from_torch)
    return from_torch


@given(worlds())
def test_drawn_models_and_scenes(world):
    model, arguments = world
    check(model, Tracks(**arguments))


@pytest.mark.parametrize(
    "sizes",
    [
        {},
        *({"heads": heads} for heads in (2, 4, 8, 16, 64, 128, 256)),
        {"encoder_layers": 2, "decoder_layers": 2},
        {"encoder_layers": 3, "decoder_layers": 3},
        {"d_model": 128, "d_graph": 128},
        {"d_model": 512, "d_graph": 256},
    ],
    ids=str,
)
def test_sizes_of_table_2(sizes):
    config = make_config(resized("paper", d_visual=32 if sizes else 1536, **sizes))
    probabilities = check(random_model(config), random_tracks(config, tracks=2, frames=12))
    assert probabilities[:, 1:].std(0).mean() > 0.01  # so the input matters


def test_longest_history_filled():
    config = make_config(resized("compact", history=30))
    assert len(check(random_model(config), random_tracks(config, tracks=2, frames=40))) > 60


@given(configs(), st.integers(0, 1000), st.sampled_from([1, 2, 27]))
def test_whole_windows(config, seed, count):
    rng, model = np.random.default_rng(seed), random_model(config, seed)
    shape, words = config.architecture, config.vocabulary
    length, width = shape.history + 2, len(words.predicates) + 1
    boxes = np.sort(rng.uniform(0, 500, (count, length, 2, 2, 2)), -2).reshape(count, length, 2, 4)
    present = rng.random((count, length, 2)) < 0.8
    present[np.arange(count), rng.integers(2, length, size=count)] = True
    categories = rng.choice(np.argwhere(words.pair_matrix()), count)
    labels = rng.integers(width + 1, size=(count, shape.history, 1)) == np.arange(width)
    labels[..., -1] &= words.has_none
    visual = rng.normal(size=(count, length, 3, shape.d_visual)) if config.backbone else None

    network, tokens = GCT.of(model), torch.from_numpy(labels)
    with torch.no_grad():
        logits = network.on_windows(
            torch.tensor(boxes / np.hypot(*SIZE)).float(),
            torch.tensor(present),
            torch.tensor(categories),
            tokens,
            visual=None if visual is None else torch.tensor(visual).float(),
        )
    for name in _core.instruction_sets():
        actual = Forecaster(model, instruction_set=name).forecast_windows(
            boxes, categories, frame_size=SIZE, present=present, labels=labels, visual=visual
        )
        assert_close(actual, network.probabilities(logits, tokens).numpy())
