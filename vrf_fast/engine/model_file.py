"""A model, and the one safetensors file that it is kept in."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vrf_fast.config import ModelConfig
from vrf_fast.errors import VrfError, blame, listing
from vrf_fast.files import replacing

DEFAULT_MODEL = "tabletop"
_SHIPPED = Path(__file__).parent.parent / "models"
_TRANSITIONS = "transitions"


@dataclass(frozen=True)
class ModelFile:
    config: ModelConfig
    weights: dict[str, NDArray[np.float32]]
    transitions: NDArray[np.float32]
    """The training set's label counts, for the baseline that a model is scored beside."""
    events: tuple[str, ...]
    """The predicates that event mAP averages over."""
    card: dict[str, str] = field(default_factory=dict)
    """Free text about the model, by heading."""

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as file:
            file.write(self._encode())

    def digest(self) -> str:
        import hashlib  # slow to import

        return hashlib.sha256(self._encode()).hexdigest()

    def _encode(self) -> bytes:
        from vrf_fast.engine.model_format import encode

        tensors = {**self.weights, _TRANSITIONS: self.transitions}
        return encode(self.config, self.events, self.card, tensors)

    @staticmethod
    def load(path: Path) -> "ModelFile":
        """Checks all but the weights' names, shapes and values, which the core checks."""
        from vrf_fast.engine.model_format import read

        with blame(path):
            header, tensors = read(path)
            config = header.config
            transitions = tensors.pop(_TRANSITIONS, np.empty(0))
            if transitions.shape != transitions_shape(config) or not (transitions >= 0).all():
                raise VrfError(f"the tensor '{_TRANSITIONS}' does not fit the model")
            if header.format_version == 1 and config.vocabulary.multi_label:
                steps, outputs = transitions.shape[:2]
                tensors["persistence"] = np.zeros((steps + 1, outputs), np.float32)
            if not set(header.events) <= set(config.vocabulary.outputs):
                raise VrfError("its events are not among its predicates")
        return ModelFile(config, tensors, transitions, header.events, header.card)


def transitions_shape(config: ModelConfig) -> tuple[int, ...]:
    """(step, label now, label then), or with several at once (step, predicate, now, then)."""
    steps, outputs = config.architecture.horizon, len(config.vocabulary.outputs)
    return (steps, outputs, 2, 2) if config.vocabulary.multi_label else (steps, outputs, outputs)


def find_model(model: str | os.PathLike[str]) -> Path:
    """The file of a shipped model's name, or else the path as given."""
    shipped = {path.stem: path for path in sorted(_SHIPPED.glob("*.safetensors"))}
    path = shipped.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not path.is_file():
        raise VrfError(f"{model}: no such model file. The shipped models are: {listing(shipped)}")
    return path
