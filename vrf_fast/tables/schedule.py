"""Tunes each method on validation, and then runs every trial with every seed."""

import multiprocessing
import signal
from collections.abc import Collection, Iterable
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from pathlib import Path

import torch
from tqdm import tqdm

from vrf_fast.errors import VrfError
from vrf_fast.tables.study import Study
from vrf_fast.tables.trials import FACTORS, Trial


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
    context, done = multiprocessing.get_context("spawn"), set[Trial]()
    with (
        ProcessPoolExecutor(jobs, context, _set_up, (study, threads)) as pool,
        tqdm(desc="training", total=total, unit="run", disable=None, smoothing=0.1) as bar,
    ):

        def run_all(wanted: Iterable[Iterable[Trial]]) -> None:
            new = [trial for group in wanted for trial in group if trial not in done]
            done.update(new)
            missing = [trial for trial in new if not trial.file(study, folder).exists()]
            bar.update(len(new) - len(missing))
            try:
                # Workers start here and inherit the mask, so Ctrl-C reaches only this process.
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                try:
                    futures = [pool.submit(_run, trial, folder, device) for trial in missing]
                finally:
                    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                for future in as_completed(futures):
                    future.result()
                    bar.update()
            except BrokenProcessPool:
                raise VrfError("a run was killed; if for want of memory, lower --jobs") from None
            except BaseException:
                pool.terminate_workers()
                raise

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


_study: Study


def _set_up(study: Study, threads: int) -> None:
    global _study
    _study = study
    torch.set_num_threads(threads)


def _run(trial: Trial, folder: Path, device: str) -> None:
    trial.run(_study, folder, device)
