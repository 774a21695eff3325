"""A table for people: a line for each forecast and rank, and a column for each step."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.output.rows import likeliest
from vrf_fast.output.strings import concatenate, write_all
from vrf_fast.text import printable


def write_readable(file: BinaryIO, chunks: Iterable[Forecasts], top: int | None) -> None:
    layout = None
    for chunk in filter(len, chunks):
        if layout is None or layout.scene is not chunk.scene:
            gap, layout = "\n" * (layout is not None), _Layout(chunk)
            file.write(f"{gap}{printable(chunk.video)}\n{layout.header}\n".encode())
        write_all(file, layout.lines(chunk, top or len(chunk.predicates)))


class _Layout:
    """One video's column widths, and every cell that it can need."""

    def __init__(self, first: Forecasts) -> None:
        self.scene = scene = first.scene
        known = scene.config.vocabulary.categories
        tracks = [
            printable(f"{known[category]} {id_}") * (category >= 0)
            for category, id_ in zip(scene.categories.tolist(), scene.tracks.ids, strict=True)
        ]
        *tracks, subject, object_ = _padded([*tracks, "subject", "object"])
        self._tracks = pa.array(tracks)

        steps = scene.config.step_names()
        cells = [
            f"{percent:3}% {name}"
            for name in map(printable, first.predicates)
            for percent in range(101)
        ]
        padded = _padded([f"     {step}" for step in steps] + cells)
        self._cells = pa.array(padded[len(steps) :])
        latest = scene.tracks.time_of(scene.key_frames.frames).max()
        self._time_width = max(len(f"{latest:.2f}") + 2, 9)
        heads = f"   frame{'time':>{self._time_width}}  {subject}{object_}"
        self.header = (heads + "".join(padded[: len(steps)])).rstrip()

    def lines(self, chunk: Forecasts, top: int) -> pa.Array:
        chosen = likeliest(chunk.probabilities, top)
        percent = np.rint(100 * np.take_along_axis(chunk.probabilities, chosen, -1)).astype(int)
        heads = concatenate(
            _right(chunk.frame, 8),
            self._times(chunk),
            "  ",
            self._tracks.take(chunk.windows["subject"]),
            self._tracks.take(chunk.windows["object"]),
        )
        cells = (101 * chosen + percent).transpose(1, 0, 2)
        line = concatenate(
            heads.take(np.arange(len(chunk)).repeat(chosen.shape[-1])),
            *(self._cells.take(step.ravel()) for step in cells),
        )
        return concatenate(pc.utf8_rtrim(line, " "), "\n")

    def _times(self, chunk: Forecasts) -> pa.Array | str:
        if np.isnan(chunk.time).any():
            return "-".rjust(self._time_width)
        seconds, hundredths = np.divmod(np.rint(100 * chunk.time).astype(int), 100)
        return concatenate(_right(seconds, self._time_width - 3), ".", _right(hundredths, 2, "0"))


def _padded(cells: list[str]) -> list[str]:
    width = max(map(len, cells)) + 2
    return [cell.ljust(width) for cell in cells]


def _right(numbers: np.ndarray, width: int, padding: str = " ") -> pa.Array:
    return pc.utf8_lpad(pa.array(numbers).cast(pa.string()), width, padding)
