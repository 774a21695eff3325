"""The kernels and the GPU back end on Triton's interpreter, with drawn shapes."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gpu import checks
from tests.strategies import worlds
from tests.support import assert_close, keys
from vrf_fast import Forecaster, Tracks

few = settings(max_examples=20)
sizes = st.integers(1, 70)


@few
@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), sizes, st.sampled_from([0.8, 1, 0.3]))
def test_graph_convolution(lengths, width, presence):
    checks.check_graph_convolution(lengths, width, presence)


@few
@given(st.integers(0, 600), sizes, sizes, st.sampled_from(["plain", "bias", "relu", "residual"]))
def test_linear(rows, depth, width, ending):
    checks.check_linear(rows, depth, width, ending)


@few
@given(*(st.integers(1, most) for most in (5, 15, 15, 5, 18)), st.booleans())
def test_attention(count, queries, keys, heads, head_width, causal):
    checks.check_attention(count, queries, keys, heads, head_width, causal)


@few
@given(sizes, st.integers(3, 300))
def test_layer_norm(rows, width):
    checks.check_layer_norm(rows, width)


@few
@given(st.integers(1, 200), st.integers(0, 200), st.integers(0, 1000))
def test_geometry(nodes, links, seed):
    checks.check_geometry(nodes, links, seed)


def quick(world):
    shape = world[0].config.architecture
    layers = shape.encoder_layers + shape.decoder_layers
    return (
        len(world[1]["ids"]) * shape.heads * (shape.history + shape.horizon) ** 2 * layers < 12_000
    )


@settings(max_examples=10)
@given(worlds().filter(quick))
def test_the_back_end_agrees_with_the_core(world):
    model, tracks = world[0], Tracks(**world[1])
    actual, expected = (Forecaster(model, device=on).forecast(tracks) for on in ("cuda", "cpu"))
    assert keys(actual) == keys(expected)
    assert_close(actual.probabilities, expected.probabilities)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
@pytest.mark.parametrize("command", ["forecast", "evaluate", "train"])
def test_cuda_without_a_gpu_is_an_error(vrf, tmp_path, command):
    vrf("demo", "--save", tmp_path / "drink.json")
    output = ["-o", "out.csv"] * (command != "evaluate")
    done = subprocess.run(
        [sys.executable, "-m", "vrf_fast", command, "drink.json", "--device", "cuda", *output],
        cwd=tmp_path,
        env=os.environ | {"TRITON_INTERPRET": "0"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "finds no GPU" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["drink.json"]
