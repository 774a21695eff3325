"""The bytes of a model file, as docs/formats.md describes them."""

import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from vrf_fast import _core
from vrf_fast.config import ModelConfig
from vrf_fast.errors import VrfError

FORMAT_VERSION = _core.FORMAT_VERSION
_KEY, _CHECKSUM = "vrf_fast", "checksum"
Tensors = dict[str, NDArray[Any]]


class _Version(msgspec.Struct):
    format_version: int


class Header(_Version, forbid_unknown_fields=True):
    config: ModelConfig
    events: tuple[str, ...]
    card: dict[str, str]


def encode(
    config: ModelConfig, events: tuple[str, ...], card: dict[str, str], tensors: Tensors
) -> bytes:
    header = msgspec.json.encode(Header(FORMAT_VERSION, config, events, card))
    tensors = {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in tensors.items()}
    tensors[_CHECKSUM] = np.array([_checksum(header, tensors)], np.uint32)
    return safetensors.numpy.save(tensors, {_KEY: header.decode()})


def read(path: Path) -> tuple[Header, Tensors]:
    try:
        return _read(path)
    except (safetensors.SafetensorError, msgspec.DecodeError) as error:
        raise VrfError(f"damaged, or not a model file: {error}") from None


def _read(path: Path) -> tuple[Header, Tensors]:
    with safetensors.safe_open(path, "numpy") as file:
        text = (file.metadata() or {}).get(_KEY, "").encode()
        if not text:
            raise VrfError("a safetensors file, but not a vrf-fast model")
        version = msgspec.json.decode(text, type=_Version).format_version
        if not 1 <= version <= FORMAT_VERSION:
            raise VrfError(
                f"the model has format version {version}, and this vrf-fast reads versions 1 to "
                f"{FORMAT_VERSION}" + "; upgrade vrf-fast" * (version > FORMAT_VERSION)
            )
        names = file.keys()
        for name in names:
            if file.get_slice(name).get_dtype() != ("U32" if name == _CHECKSUM else "F32"):
                raise VrfError(f"the tensor '{name}' has the wrong type")
        tensors = {name: file.get_tensor(name) for name in names}
    if tensors.pop(_CHECKSUM, np.empty(0)).tolist() != [_checksum(text, tensors)]:
        raise VrfError("damaged: its contents do not match its checksum")
    return msgspec.json.decode(text, type=Header), tensors


def _checksum(header: bytes, tensors: Tensors) -> int:
    checksum = zlib.crc32(header)
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].data, checksum)
    return checksum
