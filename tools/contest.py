"""What the scripts of the shipped models share: runs side by side, and scores beside the trees'."""

import multiprocessing
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from vrf_fast import Forecaster, Tracks, VrfWarning, read_tracks
from vrf_fast.config import DEFAULT_EVERY
from vrf_fast.datasets.vocabulary import learn_vocabulary
from vrf_fast.engine.cpu import cores
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.evaluation.bootstrap import Estimate, estimate
from vrf_fast.evaluation.cases import Cases, Floats
from vrf_fast.evaluation.evaluate import forecast_cases
from vrf_fast.readers.find import find_track_files
from vrf_fast.tables.trees import Trees
from vrf_fast.text import columns
from vrf_fast.training.lesson import prepare
from vrf_fast.training.options import TrainingOptions

SETTINGS = {"labels given": True, "boxes only": False}


def read(*folders: Path) -> list[Tracks]:
    return [read_tracks(path) for path in find_track_files(folders)]


def workers() -> ProcessPoolExecutor:
    """One thread each, so that a model does not depend on the number of cores."""
    return ProcessPoolExecutor(
        cores(), multiprocessing.get_context("spawn"), torch.set_num_threads, (1,)
    )


def served(model: ModelFile, videos: Sequence[Tracks], labels: bool) -> tuple[Cases, Floats]:
    """The cases from step 1 on, and the engine's probabilities."""
    with warnings.catch_warnings(action="ignore", category=VrfWarning):
        cases, probabilities, _ = forecast_cases(Forecaster(model), videos, not labels)
    return cases.where(cases.step > 0), probabilities[cases.step > 0]


def boosted(
    training: Sequence[Tracks], test: Sequence[Tracks], labels: bool, leaves: int, seed: int
) -> tuple[float, Floats]:
    """The trees' validation loss, and their probabilities once they have learnt from all."""
    lesson = prepare(
        training, TrainingOptions(seed=seed), learn_vocabulary(training, DEFAULT_EVERY)
    )
    *learn, scenes = map(lesson.scenes, (lesson.training, lesson.validation, test))
    trees = Trees(*learn, labels=labels, leaves=leaves, seed=seed, refit=True)
    return trees.loss, trees.forecast(scenes)


def scores(model: ModelFile, cases: Cases, *sides: Sequence[Floats]) -> dict[str, Estimate]:
    words = model.config.vocabulary
    return estimate(cases, sides, words.multi_label, [*map(words.outputs.index, model.events)])


def show(title: str, rows: Mapping[str, Mapping[str, Estimate]], metrics: Sequence[str]) -> None:
    cells = [[name, *(str(row[metric]) for metric in metrics)] for name, row in rows.items()]
    print(columns([[title, *metrics], *cells]), end="\n\n", flush=True)
