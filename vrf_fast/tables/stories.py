"""Draws, by lot, test windows that hold a change, for Figures 7 and 8."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vrf_fast.evaluation.cases import Flags, Floats
from vrf_fast.plots.sequences import Story, draw_sequences
from vrf_fast.tables.results import Results
from vrf_fast.tables.trials import Trial

_STORIES, _GIVEN = 6, 5


def draw_stories(results: Results, trial: Trial, folder: Path) -> None:
    cases, words, horizon = results.cases(trial), results.study.vocabulary, trial.shape.horizon
    videos = results.study.splits[trial.length][1]
    ends = np.random.default_rng(0).permutation(
        np.flatnonzero(cases.changed & (cases.step == horizon))
    )
    ends = ends[np.sort(np.unique(cases.video[ends], return_index=True)[1])[:_STORIES]]
    if not len(ends):
        return

    def choices(method: str, setting: str) -> Flags:
        p: Floats = results.forecasts(replace(trial, method=method), setting)[0]
        return p > 0.5 if words.multi_label else p == p.max(1, keepdims=True)

    def story(end: int, methods: dict[str, Flags], one_step: bool) -> Story:
        own = np.flatnonzero((cases.video == cases.video[end]) & (cases.pair == cases.pair[end]))
        now, steps = cases.slot[end], range(1, horizon + 1)

        def label(flags: Flags, slot: int, step: int) -> str:
            found = own[(cases.slot[own] == slot) & (cases.step[own] == step)]
            return "+".join(np.compress(flags[found].any(0), words.outputs)) or "-"

        tracks = videos[cases.video[end]]
        pair = (tracks.categories[i] for i in divmod(cases.pair[end], len(tracks.ids)))
        given = [label(cases.truth, t, 0) for t in range(max(now - _GIVEN + 1, 0), now + 1)]
        asked = [(now + step - 1, 1) if one_step else (now, step) for step in steps]
        return Story(
            "{}, {} in {}".format(*pair, tracks.video),
            given + [label(cases.truth, now, step) for step in steps],
            {name: [label(flags, *at) for at in asked] for name, flags in methods.items()},
        )

    for number, title, setting, names in (
        (7, "Each key frame from the one before", "labels", ["GCT"]),
        (8, "Rollouts", "rollout", ["Transformer", "GCT"]),
    ):
        methods = {name: choices(name, setting) for name in names}
        stories = [story(end, methods, setting == "labels") for end in ends]
        draw_sequences(folder / f"figure{number}.png", title, stories)
