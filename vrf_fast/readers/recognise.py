"""Tells a track file's format from its contents."""

import re
from enum import Enum
from pathlib import Path

from vrf_fast.errors import VrfError, listing
from vrf_fast.features.find import is_video
from vrf_fast.readers.head import Head

BAG_SUFFIXES = ".db3", ".mcap"
TABLE_SUFFIXES = ".csv", ".tsv", ".jsonl", ".ndjson", ".parquet"
RELATIONS = ".relations"


class Format(Enum):
    VIDOR = "a VidOR annotation"
    DATASET = "a dataset"
    ACTION_GENOME = "Action Genome"
    BAG = "a ROS 2 bag"
    CVAT = "a CVAT export"
    MOT = "MOTChallenge text"
    TABLE = "a table"


def recognise(path: Path) -> Format:
    """What fits nothing else is a table, whose reader says what it lacks."""
    path.stat()
    if path.is_dir():
        if kind := folder_format(path):
            return kind
        raise VrfError("it is a folder, not a track file")
    suffix = path.suffix.lower()
    if suffix in (*BAG_SUFFIXES, ".pkl"):
        return Format.ACTION_GENOME if suffix == ".pkl" else Format.BAG
    if is_video(path):
        raise VrfError("this is a video; `vrf track` makes its tracks")
    head = Head(path)
    text = head.text.lstrip()
    if head.is_zip or text.startswith("<"):
        return Format.CVAT
    if '"vrf_fast_dataset"' in text[:256]:
        return Format.DATASET
    if head.is_parquet or (
        '"trajectories"' not in text and re.match(r"\[\s*\{|\{.*\}\s*\n\s*\{", text)
    ):
        return Format.TABLE
    if suffix == ".json" or (text.startswith("{") and suffix not in TABLE_SUFFIXES):
        return Format.VIDOR
    from vrf_fast.readers.mot import mot_opening

    return Format.MOT if mot_opening(head) else Format.TABLE


def folder_format(folder: Path) -> Format | None:
    """Two formats are themselves folders."""
    files = (file for suffix in BAG_SUFFIXES for file in folder.glob(f"*{suffix}*"))
    if (folder / "metadata.yaml").is_file() and any(files):
        return Format.BAG
    return Format.ACTION_GENOME if (folder / "person_bbox.pkl").exists() else None


def relations_beside(path: Path) -> Path | None:
    names = (f"{path.stem}{RELATIONS}{suffix}" for suffix in TABLE_SUFFIXES)
    found = [file for name in names if (file := path.parent / name).is_file()]
    if len(found) > 1:
        raise VrfError(f"{path}: more than one file holds its relations: {listing(found)}")
    return found[0] if found else None
