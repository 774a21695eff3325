"""Reads a pickle of containers, text, numbers and numeric arrays, and can run nothing.

A pickle calls whatever it names. Even NumPy's own constructors are unsafe, since an array of
objects can be laid over raw bytes, so each name that is allowed gets a stand-in.
"""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrf_fast.errors import VrfError


class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch("[biuf][1248]", code):
            raise VrfError(f"it holds an array of type {code}, which is not a number")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class Array:
    values: NDArray[Any]

    def __init__(self, *_: object) -> None:
        self.values = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, by_columns, data = state
        self.values = _from_buffer(data, dtype, shape, "F" if by_columns else "C").values


def _from_buffer(data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: Any) -> Array:
    array = Array()
    array.values = np.frombuffer(data, dtype.dtype).reshape(shape, order=order)
    return array


_NUMPY = {
    "multiarray._reconstruct": Array,
    "multiarray.scalar": lambda dtype, data: _from_buffer(data, dtype, (), "C").values.item(),
    "numeric._frombuffer": _from_buffer,
}
_STAND_INS = {
    **{f"numpy.{core}.{name}": f for core in ("core", "_core") for name, f in _NUMPY.items()},
    "numpy.ndarray": Array,
    "numpy.dtype": _Dtype,
    # Protocol 2 has no type for bytes.
    "_codecs.encode": lambda text, _: str.encode(text, "latin1"),
    "__builtin__.bytes": lambda: b"",
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in: Any = _STAND_INS.get(f"{module}.{name}")
        if stand_in is None:
            raise VrfError(f"it asks to run {module}.{name}; a data file may hold only data")
        return lambda *arguments: stand_in(*arguments)  # a pickle can alter what it is handed


def load_plain(path: Path) -> Any:
    """Arrays come as `Array`."""
    with path.open("rb") as file:
        try:
            return _Unpickler(file).load()
        except VrfError:
            raise
        except Exception as error:  # a damaged pickle can raise any
            raise VrfError(f"damaged, or not a pickle: {error}") from None
