"""Whole columns of text at a time."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def as_text(column: pa.Array, escape: Callable[[str], str]) -> pa.Array:
    """Names go through `escape`, once each. Numbers get their shortest exact form."""
    if not pa.types.is_dictionary(column.type):
        return column.cast(pa.string())
    return pa.array(map(escape, column.dictionary.to_pylist()), pa.string()).take(column.indices)


def concatenate(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def write_all(file: BinaryIO, strings: pa.Array) -> None:
    """Arrow keeps a column's strings end to end, so this is one write."""
    _, offsets, data = strings.buffers()
    ends = np.frombuffer(offsets, np.int32)[strings.offset :]
    file.write(data[ends[0] : ends[len(strings)]])
