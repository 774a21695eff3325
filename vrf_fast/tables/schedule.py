"""Tunes each method on validation, and then runs every trial with every seed."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from tqdm import tqdm

from vrf_fast.tables.study import Study
from vrf_fast.tables.trials import FACTORS, Trial
from vrf_fast.workers import Workers


def run_trials(
    study: Study,
    trials: Collection[Trial],
    base: Trial,
    folder: Path,
    *,
    seeds: int,
    jobs: int,
    threads: int,
    device: str,
) -> dict[Trial, list[Trial]]:
    """For each trial, its finished runs. Those already in `folder` are not repeated.

    Args:
        base: The shape and length at which the methods are tuned.
        threads: For each of the `jobs` that run at once.
    """
    first = study.options.seed
    grids = {
        trial.method: [replace(base, method=trial.method, factor=f, seed=first) for f in FACTORS]
        for trial in trials
    }
    tuned = sum(replace(trial, method=base.method) == base for trial in trials)
    total = len(grids) * len(FACTORS) + len(trials) * seeds - tuned
    done: set[Trial] = set()
    with (
        Workers(jobs).running(partial(_run, study, folder, device, threads)) as run,
        tqdm(desc="training", total=total, unit="run", disable=None, smoothing=0.1) as bar,
    ):

        def run_all(wanted: Iterable[Iterable[Trial]]) -> None:
            new = [trial for group in wanted for trial in group if trial not in done]
            done.update(new)
            missing = [trial for trial in new if not trial.file(study, folder).exists()]
            bar.update(len(new) - len(missing))
            for _ in run(missing):
                bar.update()

        run_all(grids.values())
        factors = {
            method: min(grid, key=lambda trial: trial.load(study, folder)["loss"].item()).factor
            for method, grid in grids.items()
        }
        runs = {
            t: [replace(t, factor=factors[t.method], seed=first + i) for i in range(seeds)]
            for t in trials
        }
        run_all(runs.values())
    return runs


def _run(study: Study, folder: Path, device: str, threads: int, trial: Trial) -> None:
    torch.set_num_threads(threads)
    trial.run(study, folder, device)
