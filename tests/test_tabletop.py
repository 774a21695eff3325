"""The shipped model, and the commands that need no input."""

from vrf_fast import Forecaster, demo


def test_the_forecast_rises_before_the_grasp():
    result = Forecaster.load().forecast(demo.drinking_scene(), ignore_labels=True)
    holding = demo.chance(result, demo.HAND, "holding")
    resting, about_to = holding[3], holding[round(3 * demo.GRASP) - 1]
    assert resting[3] < 0.15
    assert about_to[0] < 0.5
    assert about_to[3] > max(0.5, about_to[0] + 0.3)
    assert holding[round(3 * demo.SIP), 0] > 0.9
    assert holding[-1, 0] < 0.1
    assert demo.chance(result, demo.OTHER_HAND, "holding").max() < 0.25


def test_the_demo_says_it_is_synthetic_and_its_scene_works_as_input(vrf, tmp_path):
    status, text, _ = vrf("demo", "--save", tmp_path / "drink.json")
    assert status == 0
    assert "synthetic" in text
    assert "reaches" in text
    assert "% holding" in vrf("forecast", tmp_path / "drink.json", "--ignore-labels")[1]
    assert "repeat last" in vrf("evaluate", tmp_path / "drink.json")[1]


def test_info_shows_the_card(vrf):
    status, text, _ = vrf("info")
    headings = {line.split()[0] for line in text.splitlines() if line[0] != " "}
    assert status == 0
    assert {"categories", "data", "credit", "scores", "limits", "retrain", "engine"} <= headings
