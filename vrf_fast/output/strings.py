"""Whole columns of text at a time."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def as_text(column: pa.Array, escape: Callable[[str | None], str]) -> pa.Array:
    """Names and nulls go through `escape`, once each. Numbers get their shortest exact form."""
    if pa.types.is_dictionary(column.type):
        names = pa.array(map(escape, column.dictionary.to_pylist()), pa.string())
        return names.take(column.indices)
    text = column.cast(pa.string())
    if column.null_count:
        text = text.fill_null(escape(None))
    if not pa.types.is_floating(column.type):
        return text
    # Readers guess a column's type from its first rows, where every time is 0.
    whole = pc.ascii_is_decimal(text)
    return pc.replace_with_mask(text, whole, concatenate(text.filter(whole), ".0"))


def concatenate(*parts: pa.Array | str) -> pa.Array:
    # Told no type, Arrow searches for date libraries on every call.
    typed = [pa.scalar(p, pa.string()) if isinstance(p, str) else p for p in (*parts, "")]
    return pc.binary_join_element_wise(*typed)


def write_all(file: BinaryIO, strings: pa.Array) -> None:
    """Arrow keeps a column's strings end to end, so this is one write."""
    _, offsets, data = strings.buffers()
    ends = np.frombuffer(offsets, np.int32)[strings.offset :]
    file.write(data[ends[0] : ends[len(strings)]])
