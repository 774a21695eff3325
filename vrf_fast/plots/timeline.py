"""Probabilities over time, against the truth where it is known."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.errors import VrfError
from vrf_fast.plots.cards import event_probabilities, prominence
from vrf_fast.plots.style import FAINT, colour, figure, track_name
from vrf_fast.text import printable
from vrf_fast.tracks.names import Renaming

_LINES = 2  # predicates of a pair


def draw_timeline(
    path: Path,
    forecast: Callable[[], Iterator[Forecasts]],
    events: Sequence[str],
    most_pairs: int,
    rename: Mapping[str, str],
) -> None:
    """Forecasts twice, to choose the pairs and then to keep theirs alone."""
    totals: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros(len(events)))
    for chunk in forecast():
        pairs = chunk.windows[["subject", "object"]].tolist()
        for pair, peaks in zip(pairs, event_probabilities(chunk, events).max(1) ** 2, strict=True):
            totals[pair] += peaks
    scene = chunk.scene
    if not totals:
        raise VrfError(f"{scene.tracks.source}: no key frame holds a pair that the model knows")
    weights = prominence(scene)
    ranked = sorted(totals, key=lambda pair: -totals[pair].max() * weights[[*pair]].min())
    chosen = sorted(ranked[:most_pairs])
    kept = Forecasts.joined([_of_pairs(chunk, chosen) for chunk in forecast()])
    plots = [
        (pair, events[k])
        for pair in chosen
        for k in np.argsort(-totals[pair])[:_LINES]
        if totals[pair][k] >= totals[pair].max() / 5
    ]
    with figure(path, 9, 0.9 + 1.35 * len(plots)) as drawing:
        grid = drawing.subplots(len(plots), sharex=True, squeeze=False)[:, 0]
        for axes, (pair, predicate) in zip(grid, plots, strict=True):
            _plot(axes, _of_pairs(kept, [pair]), predicate, Renaming(rename))
        grid[-1].set_xlabel("seconds")
        entries = {
            n: h for axes in grid for h, n in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        drawing.legend(entries.values(), entries, loc="outside upper right", ncols=3)


def _of_pairs(chunk: Forecasts, pairs: Sequence[tuple[int, int]]) -> Forecasts:
    ends = chunk.windows
    rows = np.any([(ends["subject"] == s) & (ends["object"] == o) for s, o in pairs], 0)
    return Forecasts(chunk.probabilities[rows], chunk.scene, ends[rows])


def _plot(axes: Axes, own: Forecasts, predicate: str, renamed: Renaming) -> None:
    scene, tracks = own.scene, own.scene.tracks
    start, step = (
        tracks.time_of(np.zeros(1, np.int64)),
        max(int(abs(own.seconds_ahead - 1).argmin()), 1),
    )
    truth = np.zeros(tracks.frame_count, bool)
    for relation in tracks.relations:
        if (*relation[:2], renamed(relation.predicate)) == (
            own.subject_id[0],
            own.object_id[0],
            predicate,
        ):
            truth[relation.begin : relation.end] = True
    edges = np.flatnonzero(np.diff(truth, prepend=False, append=False)).clip(max=len(truth) - 1)
    for begin, end in (tracks.time_of(edges) - start).reshape(-1, 2):
        axes.axvspan(begin, end, color=FAINT, lw=0, label="true")

    gaps = np.flatnonzero(np.diff(own.windows["key_frame"]) > 1) + 1
    seconds, p = (
        np.insert(x, gaps, np.nan, 0)
        for x in (own.time - start, own.probabilities[..., own.predicates.index(predicate)])
    )
    axes.plot(seconds, p[:, 0], color=colour(0), lw=1.5, label="now")
    axes.plot(
        seconds, p[:, step], color=colour(1), lw=2, label=f"{own.seconds_ahead[step]:.1f} s ahead"
    )
    subject, object_ = (track_name(scene, own.windows[role][0]) for role in ("subject", "object"))
    axes.set(
        title=f"{subject}  {printable(predicate)}  {object_}",
        ylim=(-0.04, 1.04),
        yticks=[0, 0.5, 1],
    )
    axes.margins(x=0)
