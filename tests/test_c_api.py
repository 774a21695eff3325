"""Run by tools/check_library.sh, which installs the library."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from tests.c_api import CStream
from tests.live import assert_equals_the_file, play
from tests.mutations import mutations
from tests.strategies import worlds
from tests.support import SIZE, make_config, random_model
from vrf_fast import Forecaster, Tracks, VrfError, read_tracks
from vrf_fast.demo import drinking_scene
from vrf_fast.engine.model_file import find_model

pytestmark = pytest.mark.c_api
FROZEN = Path(__file__).parent / "frozen"


@given(world=worlds())
def test_a_stream_equals_the_file(tmp_path, world):
    world[0].save(path := tmp_path / "model.safetensors")
    tracks = Tracks(**world[1])
    assert_equals_the_file(play(CStream(path, SIZE), tracks), Forecaster(world[0]).forecast(tracks))


@pytest.mark.real_data
def test_on_every_cad120_file(data):
    model, files = Forecaster.load(), sorted(data.glob("cad120/*/*.json"))
    assert len(files) == 93
    for tracks in map(read_tracks, files):
        expected, size = model.forecast(tracks), tracks.frame_size
        for stream in (CStream(find_model("tabletop"), size), model.stream(frame_size=size)):
            assert_equals_the_file(play(stream, tracks), expected)


@pytest.mark.parametrize("name", ["model_v1", "model_v1_sigmoids", "model_v2"])
def test_a_saved_model_gives_the_forecasts_it_gave(name):
    tracks = read_tracks(FROZEN / "scene.json")
    results = play(CStream(FROZEN / f"{name}.safetensors", tracks.frame_size), tracks)
    found = np.concatenate([result.probabilities for result in results.values()])
    np.testing.assert_allclose(found, np.load(FROZEN / f"{name}_probabilities.npy"), atol=1e-4)


def test_it_opens_whatever_python_opens(tmp_path):
    path, opened = tmp_path / "model.safetensors", 0
    for content in mutations(800):
        path.write_bytes(content)
        try:
            Forecaster.load(path)
        except VrfError:
            continue
        try:
            CStream(path, SIZE)
            opened += 1
        except ValueError as error:
            if "not found" not in str(error):  # Python has defaults for keys that it always writes
                raise
    assert opened > 20


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-100], "damaged, or not a model file"),
        (lambda data: data.replace(b"holding", b"folding"), "do not match its checksum"),
        (lambda data: data.replace(b'version\\":2', b'version\\":9'), "version 9, .* 2; upgrade"),
    ],
)
def test_errors_name_the_file_and_cause(tmp_path, damage, message):
    (path := tmp_path / "bad.safetensors").write_bytes(damage(find_model("tabletop").read_bytes()))
    with pytest.raises(ValueError, match=f"2, .*bad.safetensors: .*{message}"):
        CStream(path, SIZE)


def test_a_model_with_no_clock_cannot_stream(tmp_path):
    random_model(make_config(every=None)).save(tmp_path / "model")
    with pytest.raises(ValueError, match="no clock"):
        CStream(tmp_path / "model", SIZE)


def test_int8():
    tracks, path = drinking_scene(), find_model("tabletop")
    expected = Forecaster.load(precision="int8").forecast(tracks)
    assert_equals_the_file(play(CStream(path, SIZE, precision=1), tracks), expected)
    with pytest.raises(ValueError, match="VRF_FP32 or VRF_INT8"):
        CStream(path, SIZE, precision=2)
