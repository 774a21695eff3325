"""Forecasts beside the truth, key frame by key frame: the paper's Figures 7 and 8."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vrf_fast.plots.style import FAINT, INK, RIGHT, WRONG, figure
from vrf_fast.text import printable


class Story(NamedTuple):
    title: str
    truth: list[str]
    forecasts: dict[str, list[str]]
    """By method, for the last of those key frames."""


def draw_sequences(path: Path, title: str, stories: Sequence[Story]) -> None:
    width, lines = max(len(s.truth) for s in stories), 1 + len(stories[0].forecasts)
    size = 2 + 0.9 * width, 0.4 + len(stories) * (0.35 + 0.25 * lines)
    with figure(path, *size) as drawing:
        drawing.suptitle(
            f"{title}. Grey is given, green is right and red is wrong.", x=0, ha="left"
        )
        grid = drawing.subplots(len(stories), squeeze=False)[:, 0]
        for axes, story in zip(grid, stories, strict=True):
            hidden = max(map(len, story.forecasts.values()))
            for line, names in enumerate([story.truth, *story.forecasts.values()]):
                for at in range(-len(names), 0):
                    given = at < -hidden
                    verdict = RIGHT if names[at] == story.truth[at] else WRONG
                    axes.barh(
                        line, 0.96, 0.88, at, color=verdict if line else FAINT if given else INK
                    )
                    ink, name = INK if given else "white", printable(names[at])
                    axes.text(at + 0.48, line, name, ha="center", va="center", color=ink, size=8)
            axes.set_yticks(range(lines), ["truth", *story.forecasts])
            axes.set(xlim=(-width, 0), ylim=(lines - 0.5, -0.5), xticks=[], frame_on=False)
            axes.set_title(printable(story.title), size=8, weight="normal", pad=2)
            axes.tick_params(length=0)
