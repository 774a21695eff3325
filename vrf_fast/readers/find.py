"""Finds the track files in folders."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from vrf_fast.errors import VrfError, VrfWarning, blame, listing
from vrf_fast.features.find import is_video
from vrf_fast.readers.recognise import (
    BAG_SUFFIXES,
    RELATIONS,
    TABLE_SUFFIXES,
    Format,
    folder_format,
    recognise,
)

_ALWAYS = ".json", *BAG_SUFFIXES
_IF_THEY_FIT = *TABLE_SUFFIXES, ".txt", ".xml", ".zip"
_FORECAST = "seconds_ahead", "predicate", "probability"


def find_track_files(inputs: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The given files, and the track files under the given folders by name, each once."""
    files: dict[Path, Path] = {}
    for given in map(Path, inputs):
        with blame(given):
            given.stat()
            found = _search(given) if _holds_files(given) else [given]
        for path in found:
            whole = path.parent if path.suffix == ".pkl" else path
            files.setdefault(whole.resolve(), path)
    return list(files.values())


def is_track_file(path: Path) -> bool:
    """Judged by its name alone."""
    return path.suffix.lower() in _ALWAYS


def footage(path: Path) -> list[Path]:
    """The videos that an input stands for. A folder with any track file stands for none."""
    if path.is_dir() and (folder_format(path) or any(map(_fits, _walk(path)))):
        return []
    if path.exists() and is_video(path):
        return [path]
    files = sorted(path.rglob("*")) if path.is_dir() else []
    return [file for file in files if file.is_file() and is_video(file)]


def _holds_files(path: Path) -> bool:
    return path.is_dir() and not folder_format(path)


def _search(folder: Path) -> list[Path]:
    fits = {path: _fits(path) for path in sorted(_walk(folder))}
    others = listing((path for path, fit in fits.items() if fit is False), most=3)
    note = f"passed over {others}, which seem to hold no tracks; give one by name to be told why"
    if not any(fits.values()):
        raise VrfError("the folder holds no track file" + f": {note}" * bool(others))
    if others:
        warnings.warn(f"{folder}: {note}", VrfWarning, stacklevel=3)
    return [path for path, fit in fits.items() if fit]


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        # MOTChallenge keeps untracked detections in det/det.txt.
        if path.name.startswith(".") or path.stem.endswith(RELATIONS) or path.match("det/det.txt"):
            continue
        if _holds_files(path):
            yield from _walk(path)
        elif path.is_dir() or path.suffix.lower() in (*_ALWAYS, *_IF_THEY_FIT):
            yield path


def _fits(path: Path) -> bool | None:
    """Folders also hold notes and lists. None is for forecasts, which need no remark."""
    if path.is_dir() or is_track_file(path):
        return True
    from vrf_fast.readers.box_table import BOX
    from vrf_fast.readers.cvat import is_cvat
    from vrf_fast.readers.tabular import has_columns

    try:
        kind = recognise(path)
        if kind == Format.TABLE:
            return has_columns(path, BOX) or (None if has_columns(path, _FORECAST) else False)
        return kind != Format.CVAT or is_cvat(path)
    except (ValueError, OSError):
        return False
