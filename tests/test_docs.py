"""The manual's examples run."""

import re
from pathlib import Path

import pytest

from vrf_fast import read_tracks

DOCS = Path(__file__).parent.parent / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(
    ("page", "printed"),
    [("forecasting.md", "(2, 6, 6)"), ("training.md", "change_ap"), ("robots.md", "not_holding")],
)
def test_python_examples(vrf, capfd, tmp_path, monkeypatch, page, printed):
    monkeypatch.chdir(tmp_path)
    vrf("demo", "--save", "drink.json")
    exec("\n".join(blocks(page, "python")), {})
    assert printed in capfd.readouterr().out


def test_the_track_file_example(tmp_path):
    (tmp_path / "kitchen.json").write_text(blocks("formats.md", "json")[0])
    assert read_tracks(tmp_path / "kitchen.json").categories == ("hand", "cup")
