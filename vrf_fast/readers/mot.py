"""MOTChallenge text: a tracker's output, or ground truth."""

import configparser
import re
from pathlib import Path

import numpy as np

from vrf_fast.errors import VrfError, blame, listing
from vrf_fast.readers.box_table import KNOWN, table_videos
from vrf_fast.readers.delimited import Opening, find_opening, read_delimited
from vrf_fast.readers.head import Head
from vrf_fast.readers.options import Fields
from vrf_fast.readers.sheet import Sheet
from vrf_fast.readers.tabular import is_header

_COLUMNS = "frame", "id", "left", "top", "width", "height", "confidence", "8", "9", "10", "11"


def mot_opening(head: Head) -> Opening | None:
    """Its first row, unless a header comes before."""
    opening = find_opening(head.text, lambda cells: _has_numbers(cells) or is_header(cells, KNOWN))
    if not opening or not _has_numbers(opening.cells):
        return None
    # With fewer cells, it could as well be any table that has lost its header.
    return opening if len(opening.cells) - (not opening.cells[-1]) in (9, 10) else None


def _has_numbers(cells: list[str]) -> bool:
    return sum(bool(re.fullmatch(r"-?\d[-+.,\deE]*", cell)) for cell in cells) >= 4


def read_mot(path: Path, category: str | None) -> Fields:
    opening = mot_opening(Head(path))
    assert opening
    names = list(_COLUMNS[: len(opening.cells)])
    sheet = read_delimited(path, opening, names)
    flags = sheet.numbers("confidence")
    if np.isin(flags, [0, 1]).all() and flags.any():  # ground truth marks what to ignore
        sheet = sheet.where(flags > 0)
    if classes := _classes(sheet, len(names) - (not opening.cells[-1])):
        if category and len(classes) > 1:
            raise VrfError(
                f"it has the classes {listing(classes)}, so --category cannot name them all; name "
                f"each, as in --map {classes[0]}=person"
            )
        if not category:
            sheet = sheet.renamed("8", "category")
    (fields,) = table_videos(sheet, path.stem, str(path), first_frame=1)
    return fields | _sequence_facts(path)


def _classes(sheet: Sheet, cells: int) -> list[int]:
    """In rows of ten, the last three can be a place in the world."""
    values = np.unique(sheet.numbers("8"))
    placed = cells == 10 and (sheet.numbers("9") != -1).any()
    return [] if placed or (values < 0).any() or (values % 1).any() else values.astype(int).tolist()


def _sequence_facts(path: Path) -> Fields:
    """From seqinfo.ini, beside the file or above its `gt` or `det` folder."""
    folder = path.absolute().parent
    file = (folder.parent if folder.name in ("gt", "det") else folder) / "seqinfo.ini"
    if not file.is_file():
        return {}
    with blame(file):
        parser = configparser.ConfigParser(interpolation=None)
        try:
            parser.read_string(file.read_text("utf-8-sig"))
            facts = parser["Sequence"]
        except (configparser.Error, KeyError):
            raise VrfError("it is not an INI file with a section [Sequence]") from None
        size = facts.getfloat("imWidth"), facts.getfloat("imHeight")
        return {
            "name": facts.get("name", path.stem),
            "fps": facts.getfloat("frameRate"),
            "frame_size": size if all(size) else None,
            "frame_count": facts.getint("seqLength"),
        }
