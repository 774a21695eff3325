"""Action Genome's two pickles: every video's annotated frames."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from vrf_fast.errors import VrfError, blame
from vrf_fast.readers.plain_pickle import Array, load_plain
from vrf_fast.tracks.clip import Clip
from vrf_fast.tracks.tracks import Relation

OBJECTS, PEOPLE = "object_bbox_and_relationship.pkl", "person_bbox.pkl"
_PERSON = "person"


class _Object(msgspec.Struct):
    category: str = msgspec.field(name="class")
    bbox: tuple[float, float, float, float] | None
    """Left, top, width and height."""
    attention_relationship: list[str] | None
    spatial_relationship: list[str] | None
    contacting_relationship: list[str] | None


class _People(msgspec.Struct):
    bbox: list[tuple[float, float, float, float]]
    """Corners."""
    bbox_size: tuple[float, float]


def read_action_genome(folder: Path) -> Iterator[Clip]:
    """A track's id is its class."""
    objects, people = _by_video(folder / OBJECTS), _by_video(folder / PEOPLE)
    for video in sorted(objects):
        records = []
        for frame, record in sorted(objects[video].items()):
            with blame(f"{folder}: {video}, image {frame + 1}"):
                if frame not in people[video]:
                    raise VrfError(f"{PEOPLE} has no record of it")
                found = msgspec.convert(_as_lists(people[video][frame]), _People)
                records.append((frame, found, msgspec.convert(record, list[_Object])))
        yield _clip(Path(video).stem, records, f"{folder}: {video}")


def _by_video(path: Path) -> dict[str, dict[int, Any]]:
    videos: dict[str, dict[int, Any]] = defaultdict(dict)
    with blame(path):
        for key, record in msgspec.convert(load_plain(path), dict[str, Any]).items():
            if not (found := re.fullmatch(r"(.+)/(\d{1,9})\.png", key)):
                raise VrfError(f"the key '{key}' is not like 001YG.mp4/000089.png")
            videos[found[1]][int(found[2]) - 1] = record  # FFmpeg numbers images from 1
    return videos


def _as_lists(record: Any) -> dict[str, Any]:
    fields = msgspec.convert(record, dict[str, Any])
    wanted = {name: fields[name] for name in _People.__struct_fields__ if name in fields}
    return {k: v.values.tolist() if isinstance(v, Array) else v for k, v in wanted.items()}


def _clip(name: str, records: list[tuple[int, _People, list[_Object]]], source: str) -> Clip:
    boxes: dict[tuple[int, str], tuple[float, ...]] = {}
    relations = []
    for frame, people, objects in records:
        if people.bbox:
            boxes[frame, _PERSON] = people.bbox[0]
        for each in objects:
            if each.bbox is None or (frame, each.category) in boxes:
                continue
            left, top, width, height = each.bbox
            boxes[frame, each.category] = left, top, left + width, top + height
            outward = (each.attention_relationship or []) + (each.contacting_relationship or [])
            span = frame, frame + 1
            relations += [Relation(_PERSON, each.category, p, *span) for p in outward]
            relations += [
                Relation(each.category, _PERSON, p, *span) for p in each.spatial_relationship or []
            ]
    ids = [id_ for _, id_ in boxes]
    return Clip(
        key_frames=[frame for frame, _, _ in records],
        video=name,
        fps=None,
        frames=[frame for frame, _ in boxes],
        ids=ids,
        categories={id_: id_ for id_ in (_PERSON, *ids)},
        boxes=list(boxes.values()),
        frame_size=records[0][1].bbox_size,
        relations=relations,
        frame_count=records[-1][0] + 1,
        name=name,
        source=source,
    )
