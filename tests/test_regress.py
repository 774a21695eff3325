"""The regression run's verdicts, on made-up times, and the manual's figures."""

import json

import pytest

from benchmarks import regress, report


def passes(*rows):
    """A row has a case's seconds, and those of the fixed loop beside it."""
    return [
        {"benchmarks": [{"name": "a", "stats": {"min": seconds}, "extra_info": {"pace": pace}}]}
        for seconds, pace in rows
    ]


@pytest.mark.parametrize(
    ("new", "slower"),
    [
        ([(1.15, 1), (1.16, 1)], ["a"]),
        ([(1.5, 1), (1.02, 1)], []),  # one pass was disturbed
        ([(1.3, 1.3), (1.31, 1.3)], []),  # the processor is slower today
        ([(1, 0.85), (1, 0.85)], ["a"]),  # or faster, which must hide nothing
        ([(1.15, 1.4), (1.15, 1)], ["a"]),  # only the loop was disturbed
    ],
)
def test_verdicts(new, slower):
    assert regress.slower(passes((1, 1), (1.2, 1)), passes(*new), 0.08) == slower


def test_a_file_that_is_no_saved_run(tmp_path):
    (tmp_path / "a.json").write_text("{}")
    with pytest.raises(SystemExit, match="not a file from --save"):
        regress.load(tmp_path / "a.json")


@pytest.mark.parametrize("page", report.PAGES, ids=lambda page: page.name)
def test_the_manual_shows_the_saved_figures(page):
    text, saved = page.read_text(), json.loads(report.SAVED.read_text())
    assert "<!-- figures: " in text
    assert report.filled(text, saved) == text
