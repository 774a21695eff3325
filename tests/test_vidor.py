import json

import pytest

from vrf_fast import Relation, VrfError, VrfWarning, read_tracks
from vrf_fast.readers.find import find_track_files


def box(tid, *corners):
    return {
        "tid": tid,
        "bbox": dict(zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)),
        "generated": 0,
    }


TEXT = json.dumps(
    {
        "version": "VERSION 1.0",
        "video_id": "0042",
        "fps": 29.97,
        "width": 640,
        "height": 360,
        "frame_count": 9,
        "subject/objects": [
            {"tid": 7, "category": "ball/sports_ball"},
            {"tid": 0, "category": "child"},
        ],
        "trajectories": [
            [box(7, 5, 6, 5, 6), box(0, -3, 10, 700, 99)],
            [],
            [box(0, 11, 12, 13, 14)],
        ],
        "relation_instances": [
            {"subject_tid": 0, "object_tid": 7, "predicate": "hold", "begin_fid": 0, "end_fid": 2}
        ],
    },
    indent=1,
)


@pytest.mark.parametrize(
    "text",
    [TEXT, "\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace('"tid": 7', '"tid": 7.0')],
    ids=["plain", "bom", "crlf", "float ids"],
)
def test_reading(tmp_path, text):
    path = tmp_path / "clip.json"
    path.write_bytes(text.encode())
    tracks = read_tracks(path)
    assert (tracks.name, tracks.fps, tracks.frame_size, tracks.frame_count) == (
        "0042",
        29.97,
        (640, 360),
        9,
    )
    assert (tracks.ids.tolist(), tracks.categories) == ([0, 7], ("child", "ball/sports_ball"))
    assert (tracks.frames.tolist(), tracks.track.tolist()) == ([0, 0, 2], [0, 1, 0])
    assert tracks.boxes.tolist() == [[-3, 10, 701, 100], [5, 6, 6, 7], [11, 12, 14, 15]]
    assert tracks.relations == (Relation(0, 7, "hold", 0, 2),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (TEXT[:300].encode(), "cut short"),
        (b"\x00\x00\x00\x18ftypmp42\xff\xfe", "byte 12 is not UTF-8"),
        (b"frame,id\n1,2\n", "line 1, column .*not valid JSON"),
        (b"[1, 2]", "not a VidOR or VidVRD annotation"),
        (b'{"images": []}', "missing required field `trajectories`"),
        (b'{"a":' + b"[" * 2_000_000, "nested too deeply"),
        (TEXT.replace("13", "NaN").encode(), r"line \d+, column \d+: a number is not finite"),
        (TEXT.replace("13", "null").encode(), r"frame 2: .*trajectories\[2\]\[0\].bbox.xmax"),
        (TEXT.replace("13", "2").encode(), "frame 2, track 0: the box .* is inverted"),
        (
            TEXT.replace('"tid": 7,\n    "bbox"', '"tid": 0, "bbox"').encode(),
            "frame 0, track 0: .* twice",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, content, message):
    path = tmp_path / "clip.json"
    path.write_bytes(content)
    with pytest.raises(VrfError, match=f"clip.json: .*{message}"):
        read_tracks(path)


def test_folders_are_searched_in_order_and_each_file_is_found_once(tmp_path):
    for name in ("b/2.JSON", "b/1.json", "a.json", "._a.json", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    with pytest.warns(VrfWarning, match="passed over .*notes.txt"):
        found = find_track_files([tmp_path, tmp_path / "a.json"])
    assert [str(path.relative_to(tmp_path)) for path in found] == ["a.json", "b/1.json", "b/2.JSON"]
