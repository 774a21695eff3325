import dataclasses
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from tests.mutations import mutations
from tests.support import assert_close, make_config, random_model, random_tracks
from vrf_fast import Forecaster, VrfError, read_tracks
from vrf_fast.engine import model_format
from vrf_fast.engine.model_file import ModelFile

CONFIG = make_config()
MODEL = dataclasses.replace(random_model(CONFIG), card={"data": "noise"})
FROZEN = Path(__file__).parent / "frozen"


@pytest.fixture
def path(tmp_path):
    MODEL.save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_round_trip(path):
    loaded, tracks = Forecaster.load(path), random_tracks(CONFIG)
    assert (loaded.config, loaded.model.events, loaded.model.card) == (
        CONFIG,
        MODEL.events,
        MODEL.card,
    )
    expected = Forecaster(MODEL).forecast(tracks).probabilities
    np.testing.assert_array_equal(loaded.forecast(tracks).probabilities, expected)


@pytest.mark.parametrize("name", ["model_v1", "model_v1_sigmoids", "model_v2"])
def test_a_saved_model_gives_the_forecasts_it_gave(name):
    result = Forecaster.load(FROZEN / f"{name}.safetensors").forecast(
        read_tracks(FROZEN / "scene.json")
    )
    assert_close(result.probabilities, np.load(FROZEN / f"{name}_probabilities.npy"))


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(VrfError, match=r"model\.safetensors: No space left"):
        random_model(CONFIG, seed=1).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "damaged, or not a model file"),
        (lambda data: data[:-100], "damaged, or not a model file"),
        (lambda data: b'{"fps": 30, "width": 640}', "damaged, or not a model file"),
        (
            lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
            "do not match its checksum",
        ),
        (lambda data: data.replace(b"holding", b"folding"), "do not match its checksum"),
        (lambda data: safetensors.numpy.save({"x": np.zeros(1)}), "not a vrf-fast model"),
    ],
)
def test_damaged_files(path, damage, message):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(VrfError, match=f"model.safetensors: .*{message}"):
        Forecaster.load(path)


def test_a_newer_file_is_refused_with_both_versions(path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(model_format, "FORMAT_VERSION", 99)
        MODEL.save(path)
    with pytest.raises(VrfError, match=r"format version 99, .* reads versions 1 to 2; upgrade"):
        ModelFile.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"head.bias": None}, "'head.bias' is missing"),
        ({"head.bias": np.zeros(9)}, r"'head.bias' has shape \(9\), not \(4\)"),
        ({"head.bias": np.full(4, np.inf)}, "'head.bias' holds a value that is not finite"),
        ({"extra": np.zeros(1)}, "'extra' is no part of this model"),
    ],
)
def test_weights_that_do_not_fit(path, change, message):
    weights = {name: w for name, w in (MODEL.weights | change).items() if w is not None}
    dataclasses.replace(MODEL, weights=weights).save(path)
    with pytest.raises(VrfError, match=f"model.safetensors: the tensor {message}"):
        Forecaster.load(path)


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(VrfError, match=r"tabletpo: no such model file.*tabletop"):
        Forecaster.load("tabletpo")


@pytest.mark.filterwarnings("ignore::vrf_fast.VrfWarning")
def test_a_mutated_file_is_an_error_or_a_working_model(path):
    tracks, worked = read_tracks(FROZEN / "scene.json"), 0
    for content in mutations(800):
        path.write_bytes(content)
        with suppress(VrfError):
            assert np.isfinite(Forecaster.load(path).forecast(tracks).probabilities).all()
            worked += 1
    assert 20 < worked < 400
