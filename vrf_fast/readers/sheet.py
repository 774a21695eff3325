"""A table of any origin, whose cells become numbers and names or else an error with their place."""

import functools
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vrf_fast.errors import VrfError, listing

_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_WHOLE = re.compile(r"(-?[0-9]+)[.,]00?")
_MAYBE_THOUSANDS = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


@functools.lru_cache(1024)
def heading(text: str) -> str:
    """`Track ID`, `track_id` and `trackId` are one heading."""
    return re.sub(r"\((px|pixels)\)|[\W_]", "", text.lower())


class Sheet:
    """Args:
    places: Each row's number in its file.
    unit: What those count.
    """

    def __init__(
        self, table: pa.Table, places: NDArray[np.integer] | None = None, unit: str = "row"
    ) -> None:
        self._table, self._unit = table, unit
        self.columns: list[str] = table.column_names
        self._named: dict[str, tuple[list[str], NDArray[np.intp]]] = {}
        self._headed: dict[str, list[str]] = {}
        for column in self.columns:
            self._headed.setdefault(heading(column), []).append(column)
        self._places = np.arange(1, len(table) + 1) if places is None else places

    def __len__(self) -> int:
        return len(self._table)

    def where(self, rows: NDArray[Any]) -> "Sheet":
        """`rows` are flags or positions."""
        chosen = self._table.filter(rows) if rows.dtype == bool else self._table.take(rows)
        return Sheet(chosen, self._places[rows], self._unit)

    def renamed(self, old: str, new: str) -> "Sheet":
        return Sheet(self._table.rename_columns({old: new}), self._places, self._unit)

    def find(self, names: Iterable[str]) -> str | None:
        """The column with the first of these names that any has."""
        for name in names:
            found = self._headed.get(heading(name), [])
            if len(found) > 1:
                raise VrfError(f"it has more than one {name} column: {listing(found)}")
            if found:
                return found[0]
        return None

    def need(self, names: Sequence[str]) -> str:
        if column := self.find(names):
            return column
        raise VrfError(
            f"it needs a column named {' or '.join(names[:2])}, and has {listing(self.columns)}"
        )

    def refuse(self, wrong: Any, column: str, cause: str) -> None:
        if (wrong := np.asarray(wrong)).any():
            row = int(wrong.argmax())
            cell = self._table[column][row].as_py()
            shown = "an empty cell" if cell in (None, "") else repr(str(cell)[:40])
            raise VrfError(f"{self._unit} {self._places[row]}, column {column}: {shown} {cause}")

    def numbers(self, column: str) -> NDArray[np.float64]:
        return self._numbers(column, self._cells(column))

    def _numbers(self, column: str, cells: Any) -> NDArray[np.float64]:
        values = _plain_numbers(cells)
        if values is None:
            if not pa.types.is_string(cells.type):
                raise VrfError(f"column {column} holds {cells.type}, not numbers")
            cells = self._with_points(column, pc.utf8_trim_whitespace(cells))
            try:
                values = np.asarray(cells.cast(pa.float64()))
            except pa.ArrowInvalid:
                self.refuse(~_matches(cells, _NUMBER), column, "is not a number")
                raise
        self.refuse(~np.isfinite(values), column, "is not a finite number")
        return values

    def constant(self, column: str) -> float:
        cells = self._cells(column)
        values = self._numbers(column, cells[:1] if _all_same(cells) else cells)
        self.refuse(values != values[0], column, f"differs from the {values[0]:g} above it")
        return float(values[0])

    def whole_numbers(self, column: str, least: int, most: int) -> NDArray[np.int64]:
        values = self.numbers(column)
        self.refuse(values < least, column, f"is below the first, {least}")
        self.refuse(values > most, column, f"is past the limit of {most:,}")
        whole = values.astype(np.int64)
        self.refuse(whole != values, column, "is not a whole number")
        return whole

    def names(self, column: str) -> tuple[list[str], NDArray[np.intp]]:
        """The distinct cells as text, and which each row has. 3.0 is 3, and a null is empty."""
        if column not in self._named:
            self._named[column] = self._names(column)
        return self._named[column]

    def _names(self, column: str) -> tuple[list[str], NDArray[np.intp]]:
        cells = self._cells(column)
        if pa.types.is_nested(cells.type):
            raise VrfError(f"column {column} holds {cells.type}, not names")
        if pa.types.is_string(cells.type) and _all_same(cells):
            return [_name(cells[0].as_py())], np.zeros(len(self), np.intp)
        coded = pc.dictionary_encode(cells, "encode").combine_chunks()
        names: dict[str, int] = {}
        numbers = [names.setdefault(_name(c), len(names)) for c in coded.dictionary.to_pylist()]
        return [*names], np.array(numbers, np.intp).take(np.asarray(coded.indices))

    def filled_names(self, column: str) -> tuple[list[str], NDArray[np.intp]]:
        names, rows = self.names(column)
        self.refuse(among(names, rows, {""}), column, "is no name")
        return names, rows

    def _cells(self, column: str) -> Any:
        cells = self._table[column]
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if cells.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
            return cells.cast(pa.string())
        return cells

    def _with_points(self, column: str, cells: Any) -> Any:
        """Decimal commas become points, unless a mark could be one of thousands."""
        comma, point = (np.asarray(pc.match_substring(cells, m).fill_null(False)) for m in ",.")
        advice = "could have a thousands separator; save the file without them"
        if comma.any() and point.any():
            self.refuse(comma, column, advice)
        marked = comma | point
        if marked.any() and not marked.all():
            some = cells.filter(marked)
            if (
                _matches(some[:100], _MAYBE_THOUSANDS).all()
                and _matches(some, _MAYBE_THOUSANDS).all()
            ):
                self.refuse(marked & _matches(cells, r"^-?[1-9][.,]"), column, advice)
        return pc.replace_substring(cells, ",", ".") if comma.any() else cells


def among(
    names: Sequence[str], rows: NDArray[np.intp], wanted: Collection[str]
) -> NDArray[np.bool_]:
    flags = np.array([name in wanted for name in names], bool)
    return flags[rows] if flags.any() else np.zeros(len(rows), bool)


def _all_same(cells: Any) -> bool:
    if not len(cells) or pa.types.is_nested(cells.type) or cells[0] != cells[-1]:
        return False
    return bool(pc.all(pc.equal(cells, cells[0]), skip_nulls=False).as_py())


def _name(cell: object) -> str:
    text = "" if cell is None or cell != cell else str(cell).strip()
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def _plain_numbers(cells: Any) -> NDArray[np.float64] | None:
    """None if they need a closer look."""
    try:
        values = np.asarray(cells.cast(pa.float64(), safe=False))
    except pa.ArrowException:
        return None
    if pa.types.is_string(cells.type):
        doubtful = (values > -10) & (values < 10) & ((values <= -1) | (values >= 1))
        if doubtful.any() and _matches(cells.filter(doubtful), _MAYBE_THOUSANDS).any():
            return None
    return values


def _matches(cells: Any, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))
