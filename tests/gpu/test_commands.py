"""`--device cuda`. A machine without the package's own dependencies skips these."""

import json

import pytest

from tests.support import assert_close

for name in ("msgspec", "safetensors", "tqdm"):
    pytest.importorskip(name)
parquet = pytest.importorskip("pyarrow.parquet")
run = pytest.importorskip("vrf_fast.cli.main").run


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(["demo", "--save", "drink.json"]) == 0


def forecast(device, *options):
    assert (
        run(["forecast", "drink.json", "--all", "-o", "out.parquet", "--device", device, *options])
        == 0
    )
    return parquet.read_table("out.parquet")["probability"].to_numpy()


@pytest.mark.hardware
def test_forecast_with_the_shipped_model():
    assert_close(forecast("cuda"), forecast("cpu"), 1e-3)


@pytest.mark.hardware
def test_train_and_evaluate(capfd):
    options = ["--epochs", "30", "--validation-share", "0", "--device", "cuda"]
    assert run(["train", "drink.json", "-o", "m.safetensors", *options]) == 0
    capfd.readouterr()
    reports = []
    for device in ("cuda", "cpu"):
        command = ["evaluate", "drink.json", "--model", "m.safetensors", "--json"]
        assert run([*command, "--device", device]) == 0
        reports.append(json.loads(capfd.readouterr().out)["results"]["model"]["pooled"])
    assert reports[0]["log_loss"] == pytest.approx(reports[1]["log_loss"], abs=1e-3)
    assert reports[0]["accuracy"] > 0.7
