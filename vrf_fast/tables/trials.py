"""One method, trained once, and its forecasts for the test videos. Each is kept in a file."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from vrf_fast import __version__
from vrf_fast.config import Architecture
from vrf_fast.errors import VrfError
from vrf_fast.evaluation.cases import cases_of
from vrf_fast.files import replacing
from vrf_fast.nn.baselines import NETWORKS
from vrf_fast.tables.study import Study
from vrf_fast.training.checkpoint import Checkpoint
from vrf_fast.training.examples import Examples
from vrf_fast.training.lesson import prepare
from vrf_fast.training.loop import fit
from vrf_fast.training.options import TrainingOptions
from vrf_fast.training.predict import Setting, predict

TREES = "Trees"
# Every method tries these factors: on a network's learning rate, or on the trees' leaves.
FACTORS = 1 / 3, 1, 3
_LEAVES = 15
Outcome = dict[str, NDArray[Any]]
"""The validation `loss`, and for each setting the probabilities of the cases from step 0 on."""


@dataclass(frozen=True)
class Trial:
    method: str
    shape: Architecture
    length: int | None
    factor: float = 1
    seed: int = 0

    def file(self, study: Study, folder: Path) -> Path:
        """Its name changes with all that could change its contents."""
        facts = __version__, self.method, self.length, self.factor, self._options(study)
        digest = hashlib.sha256(repr((facts, study.fingerprint)).encode()).hexdigest()
        return folder / f"{digest[:24]}.safetensors"

    def load(self, study: Study, folder: Path) -> Outcome:
        path = self.file(study, folder)
        try:
            return safetensors.numpy.load_file(path)
        except safetensors.SafetensorError as error:
            raise VrfError(f"{path}: damaged ({error}); delete it to run it again") from None

    def run(self, study: Study, folder: Path, device: str) -> None:
        path = self.file(study, folder)
        checkpoint = path.with_suffix(".resume")
        outcome = (
            self._trees(study) if self.method == TREES else self._network(study, checkpoint, device)
        )
        with replacing(path) as file:
            file.write(safetensors.numpy.save(outcome))
        checkpoint.unlink(missing_ok=True)

    def _options(self, study: Study) -> TrainingOptions:
        options = replace(study.options, architecture=self.shape, seed=self.seed, events=())
        return replace(options, learning_rate=self.factor * options.peak_rate(self.shape.d_model))

    def _network(self, study: Study, checkpoint: Path, device: str) -> Outcome:
        (training, test), options = study.splits[self.length], self._options(study)
        lesson = prepare(training, options, study.vocabulary)
        saved = Checkpoint(checkpoint, options, training)
        run = fit(lesson, options, NETWORKS[self.method], device=device, saved=saved)
        scenes = lesson.scenes(test)
        examples, scored = Examples(scenes, options.memory_gb * 1e9), cases_of(scenes, 0)[1]
        forecasts = predict(run.best, examples, get_args(Setting))
        return {"loss": np.array([run.best_loss]), **{k: p[scored] for k, p in forecasts.items()}}

    def _trees(self, study: Study) -> Outcome:
        from vrf_fast.tables.trees import Trees

        training, test = study.splits[self.length]
        shape = replace(self.shape, features=("geometry",))
        options = replace(self._options(study), architecture=shape, word_vectors=None)
        lesson = prepare(training, options, study.vocabulary)
        *learn, scenes = map(lesson.scenes, (lesson.training, lesson.validation, test))
        cases, outcome = cases_of(scenes, 0)[0], {"loss": np.zeros(1)}
        for setting in ("labels", "boxes"):
            leaves = round(_LEAVES * self.factor)
            trees = Trees(*learn, labels=setting == "labels", leaves=leaves, seed=self.seed)
            outcome["loss"] += trees.loss
            outcome[setting] = np.zeros(cases.truth.shape)
            outcome[setting][cases.step > 0] = trees.forecast(scenes)
        return outcome
