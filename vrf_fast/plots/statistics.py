"""The paper's Figures 2 to 5, for a dataset."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter

from vrf_fast.datasets.statistics import Statistics
from vrf_fast.plots.style import BLUE, INK, colour, figure
from vrf_fast.text import printable


def draw_statistics(statistics: Statistics, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    predicates = [name for name, _ in statistics.predicates.most_common()]
    with figure(folder / "figure2.png", max(8, len(statistics.categories) / 6), 6.5) as drawing:
        top, bottom = drawing.subplots(2)
        _bars(top, statistics.categories, "Tracks of each category")
        _bars(bottom, statistics.predicates, "Runs of each predicate")
    with figure(folder / "figure3.png", 6, 3) as drawing:
        axes = drawing.subplots()
        axes.bar([*statistics.lengths], [*statistics.lengths.values()], color=BLUE)
        axes.set(title="Key frames in a clip", xlabel="key frames", ylabel="clips")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    side = 2.5 + len(predicates) / 4
    with figure(folder / "figure4.png", side + 1, side) as drawing:
        axes = drawing.subplots()
        counts = np.array([[statistics.transitions[a, b] for b in predicates] for a in predicates])
        image = axes.imshow(counts / counts.sum(1, keepdims=True).clip(1), cmap="Blues", vmin=0)
        labels = [*map(printable, predicates)]
        axes.set_xticks(range(len(labels)), labels, rotation=60, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(labels)), labels)
        axes.set(title="What follows each predicate", xlabel="to", ylabel="from")
        drawing.colorbar(image, shrink=0.7, label="share of the row")
    with figure(folder / "figure5.png", 7, 2 + len(statistics.categories) / 5) as drawing:
        _ribbons(drawing.subplots(), statistics.interactions)


def _bars(axes: Axes, counts: Counter[str], title: str) -> None:
    names, heights = zip(*counts.most_common(), strict=True)
    axes.bar(range(len(names)), heights, color=BLUE, log=True)
    axes.set_xticks(
        range(len(names)), map(printable, names), rotation=60, ha="right", rotation_mode="anchor"
    )
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set(title=title, xlim=(-1, len(names)), ylim=(0.7, None))


def _ribbons(axes: Axes, counts: Counter[tuple[str, str]]) -> None:
    """Predicates on the left and objects on the right, joined by bands as wide as their counts."""
    tops: list[dict[str, float]] = []
    for side in (0, 1):
        totals: Counter[str] = Counter()
        for pair, count in counts.items():
            totals[pair[side]] += count
        top, gap = 0.0, 1 / max(len(totals) - 1, 1)
        tops.append({})
        for number, (name, total) in enumerate(totals.most_common()):
            tops[side][name], height = top, total / counts.total()
            shade = INK if side else colour(number)
            axes.bar(1.02 * side - 0.01, height, 0.02, top, color=shade)
            align = "left" if side else "right"
            axes.text(1.06 * side - 0.03, top + height / 2, printable(name), ha=align, va="center")
            top += height + gap
    lefts, rights = ([*side] for side in tops)
    x = np.linspace(0, 1, 40)
    for left, right in sorted(counts, key=lambda p: (lefts.index(p[0]), rights.index(p[1]))):
        height = counts[left, right] / counts.total()
        y = tops[0][left] + (tops[1][right] - tops[0][left]) * x * x * (3 - 2 * x)
        axes.fill_between(x, y, y + height, color=colour(lefts.index(left)), alpha=0.55, lw=0.2)
        tops[0][left] += height
        tops[1][right] += height
    axes.set(title="Predicates and their objects", xlim=(-0.25, 1.25), ylim=(2.02, -0.02))
    axes.set_axis_off()
