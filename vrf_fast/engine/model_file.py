"""The model file: one safetensors file, described in docs/formats.md."""

import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from vrf_fast.config import ModelConfig
from vrf_fast.errors import VrfError, blame, listing
from vrf_fast.files import replacing

FORMAT_VERSION = 1
DEFAULT_MODEL = "tabletop"
_SHIPPED = Path(__file__).parent.parent / "models"
_KEY, _CHECKSUM, _TRANSITIONS = "vrf_fast", "checksum", "transitions"


class _Version(msgspec.Struct):
    format_version: int


class _Header(_Version, forbid_unknown_fields=True):
    config: ModelConfig
    events: tuple[str, ...]
    card: dict[str, str]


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
        header = msgspec.json.encode(_Header(FORMAT_VERSION, self.config, self.events, self.card))
        tensors: dict[str, NDArray[Any]] = {
            name: np.ascontiguousarray(tensor, np.float32)
            for name, tensor in {**self.weights, _TRANSITIONS: self.transitions}.items()
        }
        tensors[_CHECKSUM] = np.array([_checksum(header, tensors)], np.uint32)
        with replacing(Path(path)) as file:
            file.write(safetensors.numpy.save(tensors, {_KEY: header.decode()}))

    @staticmethod
    def load(path: Path) -> "ModelFile":
        """Checks all but the weights' names, shapes and values, which the core checks."""
        with blame(path):
            try:
                header, tensors = _read(path)
            except (safetensors.SafetensorError, msgspec.DecodeError) as error:
                raise VrfError(f"damaged, or not a model file: {error}") from None
            config = header.config
            transitions = tensors.pop(_TRANSITIONS, np.empty(0))
            if transitions.shape != transitions_shape(config) or not (transitions >= 0).all():
                raise VrfError(f"the tensor '{_TRANSITIONS}' does not fit the model")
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


def _read(path: Path) -> tuple[_Header, dict[str, NDArray[Any]]]:
    with safetensors.safe_open(path, "numpy") as file:
        text = (file.metadata() or {}).get(_KEY, "").encode()
        if not text:
            raise VrfError("a safetensors file, but not a vrf-fast model")
        version = msgspec.json.decode(text, type=_Version).format_version
        if version != FORMAT_VERSION:
            raise VrfError(
                f"the model has format version {version}, and this vrf-fast reads version "
                f"{FORMAT_VERSION}" + "; upgrade vrf-fast" * (version > FORMAT_VERSION)
            )
        names = file.keys()
        for name in names:
            if file.get_slice(name).get_dtype() != ("U32" if name == _CHECKSUM else "F32"):
                raise VrfError(f"the tensor '{name}' has the wrong type")
        tensors = {name: file.get_tensor(name) for name in names}
    if tensors.pop(_CHECKSUM, np.empty(0)).tolist() != [_checksum(text, tensors)]:
        raise VrfError("damaged: its contents do not match its checksum")
    return msgspec.json.decode(text, type=_Header), tensors


def _checksum(header: bytes, tensors: dict[str, NDArray[Any]]) -> int:
    checksum = zlib.crc32(header)
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].data, checksum)
    return checksum
