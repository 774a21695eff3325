import numpy as np
import pytest
from hypothesis import given, settings

from tests.live import assert_equals_the_file, play
from tests.strategies import worlds
from tests.support import SIZE, assert_close
from vrf_fast import Forecaster, Tracks, VrfError, _core
from vrf_fast.demo import drinking_scene


@pytest.mark.parametrize("name", _core.instruction_sets())
def test_it_is_near_fp32_but_is_not_fp32(name):
    exact, rough = (
        Forecaster.load(precision=precision, instruction_set=name).forecast(drinking_scene())
        for precision in ("fp32", "int8")
    )
    assert 1e-5 < abs(exact.probabilities - rough.probabilities).max() < 0.03


@pytest.mark.filterwarnings("ignore::vrf_fast.VrfWarning")
@settings(max_examples=25)
@given(worlds())
def test_no_batching_changes_an_answer(world):
    model, tracks = world[0], Tracks(**world[1])
    forecaster = Forecaster(model, precision="int8", threads=2)
    whole = forecaster.forecast(tracks)
    parts = [part.probabilities for part in forecaster.forecast_chunks(tracks, chunk_size=1)]
    np.testing.assert_array_equal(np.concatenate(parts), whole.probabilities)
    assert_equals_the_file(play(forecaster.stream(frame_size=SIZE), tracks), whole)
    assert_close(whole.probabilities, Forecaster(model).forecast(tracks).probabilities, 0.15)


def test_the_option(vrf, tmp_path):
    vrf("demo", "--save", scene := tmp_path / "drink.json")
    for precision in ("fp32", "int8"):
        assert (
            vrf("forecast", scene, "--precision", precision, "-o", tmp_path / f"{precision}.csv")[0]
            == 0
        )
    assert (tmp_path / "fp32.csv").read_text() != (tmp_path / "int8.csv").read_text()
    with pytest.raises(VrfError, match="only on the cpu"):
        Forecaster.load(precision="int8", device="cuda")
    with pytest.raises(VrfError, match="fp32, int8"):
        Forecaster.load(precision="fp16")
