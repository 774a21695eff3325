"""One scene in every format, and as people save it."""

import json
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from tests.support import assert_close, keys
from vrf_fast import Forecaster, VrfError, VrfWarning, read_tracks, read_videos
from vrf_fast.demo import drinking_scene
from vrf_fast.output.track_table import track_table, write_tracks

SCENE, MODEL = drinking_scene(), Forecaster.load()
SCENE.boxes += 0.25
EXPECTED = MODEL.forecast(SCENE, ignore_labels=True)
FACTS = {"fps": 30, "frame_size": (640, 480)}
TABLE = track_table(SCENE).to_pandas().iloc[:, 1:8].astype({"category": str})
SIZED = TABLE.assign(x2=TABLE.x2 - TABLE.x1, y2=TABLE.y2 - TABLE.y1)
CSV = TABLE.to_csv(index=False)
RELATIONS = pd.DataFrame(SCENE.relations)


def cvat(tracks, task="<size>330</size>"):
    size = "<original_size><width>640</width><height>480</height></original_size>"
    return f"<annotations><meta><task>{task}{size}</task></meta>{tracks}</annotations>"


def box(frame, left=0, top=0, right=9, bottom=9, outside=0):
    corners = f'xtl="{left}" ytl="{top}" xbr="{right}" ybr="{bottom}"'
    return f'<box frame="{frame}" outside="{outside}" {corners}/>'


def cvat_scene():
    return cvat(
        "".join(
            f'<track id="{id_}" label="{name}">'
            + "".join(box(row[0], *row[3:]) for row in rows.itertuples(index=False))
            + "</track>"
            for (id_, name), rows in TABLE.groupby(["track_id", "category"])
        )
    )


def mot(table=SIZED):
    rows = table.itertuples(index=False)
    return "".join(f"{r[0] + 1},{r[1]},{','.join(map(str, r[3:]))},1,{r[1] + 1},1\n" for r in rows)


def check(tracks, **options):
    result = MODEL.forecast(tracks, **options)
    assert keys(result) == keys(EXPECTED)
    assert_close(result.probabilities, EXPECTED.probabilities, 1e-6)


@pytest.fixture
def read(tmp_path):
    def call(content, name="scene.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_tracks(tmp_path / name, **FACTS | options)

    return call


SAVED = {
    "csv": CSV,
    "jsonl": TABLE.to_json(orient="records", lines=True),
    "records": TABLE.to_json(orient="records", indent=1),
    "parquet": TABLE.to_parquet(),
    "cvat": cvat_scene(),
    "size": SIZED.to_csv(header=["frame", "id", "label", "left", "top", "w", "h"]),
    "centre": SIZED.assign(x1=SIZED.x1 + SIZED.x2 / 2, y1=SIZED.y1 + SIZED.y2 / 2).to_csv(
        header=["Frame", "Track ID", "Class", "x_center", "y_center", "Width (px)", "Height (px)"]
    ),
    "decimal commas": TABLE.to_csv(sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(decimal=","),
    "tabs": TABLE.to_csv(sep="\t"),
    "bom, case and crlf": "\ufeff" + CSV.upper().replace("\n", "\r\n"),
    "spaces": CSV.replace(",", " , "),
    "titles and blanks": "Tracks, of Tuesday\n\n" + CSV.replace("\n3,", "\n,,,,,,\n\n \n3,") + "\n",
    "shuffled": TABLE.sample(frac=1, random_state=0).to_csv(),
    "float ids": TABLE.astype({"frame": float, "track_id": float}).to_csv(),
    "every other frame": TABLE[TABLE.frame % 2 == 0].to_csv(),
    "scattered frames": TABLE[TABLE.frame.isin([1, *range(0, 330, 10)])].to_csv(),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_same_forecasts_whatever_the_files_name(read, form):
    check(read(SAVED[form], "scene.dat"))


def test_tables_in_memory():
    for table in TABLE, TABLE.astype({"category": "category"}), pa.table(TABLE):
        check(read_tracks(table, **FACTS))


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_our_own_tables_need_no_options(tmp_path, suffix):
    with (tmp_path / f"a{suffix}").open("wb") as file:
        write_tracks(file, SCENE, suffix)
    check(read_tracks(tmp_path / f"a{suffix}"))


def test_seconds_in_place_of_a_rate():
    check(read_tracks(TABLE.assign(seconds=TABLE.frame / 30), frame_size=(640, 480)))


def test_frames_that_were_not_looked_at_are_not_empty():
    result = MODEL.forecast(read_tracks(TABLE[TABLE.frame % 3 == 1], **FACTS))
    assert len(result) == len(EXPECTED)
    assert not result.seconds_since_seen.any()


def test_ids_are_the_inputs_own(read):
    ids = ["007", "7", "手", "=1"]
    tracks = read(TABLE.assign(track_id=[ids[i] for i in TABLE.track_id]).to_csv())
    assert dict(zip(tracks.ids, tracks.categories, strict=True)) == dict(
        zip(ids, SCENE.categories, strict=True)
    )


@pytest.mark.parametrize("lines", [True, False])
def test_json_names_that_look_like_dates_stay_text(read, lines):
    text = TABLE.assign(video="2024-01-05").to_json(orient="records", lines=lines)
    assert read(text).name == "2024-01-05"


def test_untracked_boxes_and_wavering_classes(read):
    with pytest.warns(VrfWarning) as notes:
        check(read(CSV.replace(",cup,", ",bowl,", 3) + "5,-1,cup,1,1,9,9\n5,,cup,1,1,9,9\n"))
    assert [str(note.message).split(": ")[1][:16] for note in notes] == [
        "left out 2 boxes",
        "1 tracks change ",
    ]


def test_mot_with_its_sequence(tmp_path):
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt" / "gt.txt").write_text(mot() + "1,9,1,1,5,5,0,7,1\n")
    facts = "name=Drink\nframeRate=30\nseqLength=330\nimWidth=640\nimHeight=480"
    (tmp_path / "seqinfo.ini").write_text(f"[Sequence]\n{facts}")
    tracks = read_tracks(tmp_path / "gt" / "gt.txt")
    assert tracks.name == "Drink"
    check(tracks, rename=dict(zip("1234", SCENE.categories, strict=True)))
    with pytest.raises(VrfError, match="--map 1=person"):
        read_tracks(tmp_path / "gt" / "gt.txt", category="hand")


def test_what_is_missing_names_its_option(vrf, tmp_path):
    (tmp_path / "a.txt").write_text("1,3,10,10,40,40,-1,-1,-1,-1\n")
    status, _, message = vrf("forecast", tmp_path / "a.txt")
    assert status == 1
    assert message.endswith("pass --fps F --frame-size WxH --category NAME\n")
    assert read_tracks(tmp_path / "a.txt", category="cup", **FACTS).boxes.tolist() == [
        [10, 10, 50, 50]
    ]


def test_cvat_key_frames_are_filled_in(read, tmp_path):
    moving = box(0) + box(20, 20, 0, 29) + box(30, outside=1) + box(50, 7, 0, 16)
    text = cvat(
        f'<track label="hand">{moving}</track><track label="cup">{box(60)}</track>',
        "<stop_frame>70</stop_frame><frame_filter>step=10</frame_filter>",
    )
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("annotations.xml", text)
    for tracks in read(text), read_tracks(tmp_path / "a.zip", fps=25):
        assert tracks.frames.tolist() == [0, 10, 20, 50, 60, 60, 70, 70]
        assert tracks.boxes[:, 0].tolist() == [0, 10, 20, 7, 7, 0, 7, 0]


def test_a_cvat_project_numbers_on_through_its_tasks(tmp_path):
    tasks = "".join(f"<task><id>{i}</id><name>v{i}</name><size>10</size></task>" for i in (4, 5))
    tracks = "".join(
        f'<track label="cup" task_id="{i}">{box(at)}</track>' for i, at in ((4, 2), (5, 13))
    )
    text = (
        f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{tracks}</annotations>"
    )
    (tmp_path / "a.xml").write_text(text)
    videos = read_videos(tmp_path / "a.xml", **FACTS)
    assert [(video.name, video.frames.tolist()) for video in videos] == [("v4", [2]), ("v5", [3])]


def test_relations_beside_the_boxes_or_by_name(read, tmp_path):
    inclusive = RELATIONS.assign(end=RELATIONS.end - 1).rename(columns={"end": "Last frame"})
    assert read(CSV, relations=inclusive).relations == SCENE.relations
    from_one = RELATIONS.assign(begin=RELATIONS.begin + 1, end=RELATIONS.end + 1)
    assert read(mot(), relations=from_one).relations == SCENE.relations
    RELATIONS.to_csv(tmp_path / "scene.relations.csv", sep=";")
    assert read(CSV).relations == SCENE.relations
    padded = read(TABLE.assign(track_id=[f"{i:03}" for i in TABLE.track_id]).to_csv())
    assert padded.relations[0][:2] == ("001", "003")
    with pytest.raises(VrfError, match="row 1, column object: '9' is no track's id"):
        read(CSV, relations=RELATIONS.assign(object=9))


def test_training_on_a_table_of_many_videos(vrf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat([TABLE.assign(video=name) for name in "ab"]).to_csv("boxes.csv")
    command = "train boxes.csv --relations labels.csv --fps 30 --frame-size 640x480 --epochs 1 -o m"
    RELATIONS.to_csv("labels.csv")
    assert "needs a video column" in vrf(*command.split())[2]
    pd.concat([RELATIONS.assign(video=name) for name in "ab"]).to_csv("labels.csv")
    assert vrf(*command.split())[0] == 0
    assert "holding" in Forecaster.load("m").predicates


def test_a_folder_can_hold_its_own_forecasts_but_lose_no_input(vrf, tmp_path):
    (tmp_path / "a.csv").write_text(CSV)
    (tmp_path / "b.xml").write_text(cvat_scene())
    command = "forecast", tmp_path, "--fps", 30, "--frame-size", "640x480", "-o"
    for _ in range(2):
        assert vrf(*command, tmp_path / "out.jsonl")[0] == 0
    assert {json.loads(line)["video"] for line in (tmp_path / "out.jsonl").open()} == {"a", "b"}
    assert "this is an input" in vrf(*command, tmp_path / "a.csv")[2]


HEADER = "frame,id,category,x1,y1,x2,y2\n"
BOMB = '<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]><annotations>&b;</annotations>'
REFUSED = {
    "frame,id,category,x,y,w,h\n0,1,cup,1,1,9,9": "do not say where a box is",
    "frame,category,x1,y1,x2,y2\n0,cup,1,1,9,9": "needs a column named track_id or id",
    "frame,id,category,x1,X1,y1,x2,y2\n0,1,cup,1,1,1,9,9": "more than one x1",
    HEADER
    + "\n0,1,cup,1,1,9,9\n1,1,cup,1,,9,9": "line 4, column y1: an empty cell is not a number",
    HEADER + "0,1,cup,1,1,9,9\n1,1,cup,1,1,9": "line 3: 6 cells, not 7",
    HEADER + "0,1,cup,1,1,9,nan": "line 2, column y2: 'nan' is not a finite",
    HEADER + "0.5,1,cup,1,1,9,9": "not a whole number",
    HEADER + f"{10**12},1,cup,1,1,9,9": "past the limit",
    HEADER + "999,1,cup,1,1,9,9\n1.000,1,cup,1,1,9,9": "line 3.*thousands",
    HEADER + '0,1,cup,1,1,999,9\n1,1,cup,1,1,"1,024",9': "line 3.*thousands",
    HEADER + "0,-1,cup,1,1,9,9": "run a tracker",
    HEADER + "0,1,,1,1,9,9": "column category: an empty cell",
    HEADER + "".join(f"0,{i},cup,1,1,9,9\n" for i in range(2001)): "limit of 2,000 tracks",
    (HEADER + "0,1,tasse à café,1,1,9,9").encode("cp1252"): "UTF-8",
    HEADER.encode("utf-16"): "UTF-8",
    "0,1,10,10,40,40\n": "names the columns",
    "0,3,10,10,40,40,-1,-1,-1,-1": "line 1, column frame: '0' is below the first, 1",
    "1,3,n/a,10,40,40,-1,-1,-1,-1\n2,3,1,1,4,4,-1,-1,-1,-1": "line 1, column left: 'n/a'",
    '{"frame": 1}\n{"frame": NaN}': "line 2",
    '{"x1": 1}\n\n' * 20_000 + '{"x1": "n/a"}': "line 40001, column x1: .*number to string",
    '[{"x1": 1}, {"x1": "n/a"}]': "row 2, column x1: .*number to string",
    '[{"x1": 1}, 5]': "row 2: Expected `object`",
    "": "it is empty",
    b"PAR1junk": "damaged",
    b"PK\3\4junk": "archive cannot be read",
    BOMB: "line 1: it has a DOCTYPE",
    cvat("<image/>"): "CVAT for images",
    cvat(f'<track label="a">{box(10**12)}</track>'): "outside the limit",
    cvat(f'<track label="a">{box(0)}{box(19_000_000)}</track>' * 3): "limit of 50,000,000 boxes",
    cvat('<track label="a"><box frame="1"/></track>'): "'xtl' is missing",
    cvat_scene()[:999]: "not valid XML",
}


@pytest.mark.parametrize("content", REFUSED, ids=range(len(REFUSED)))
def test_refusals(read, content):
    with pytest.raises(VrfError, match=f"scene.csv: .*{REFUSED[content]}"):
        read(content)


def test_a_result_too_large_to_hold_names_the_other_method(monkeypatch):
    monkeypatch.setattr(
        "vrf_fast.engine.forecaster.MAX_RESULT_BYTES", EXPECTED.probabilities.nbytes
    )
    check(SCENE, ignore_labels=True)
    monkeypatch.setattr(
        "vrf_fast.engine.forecaster.MAX_RESULT_BYTES", EXPECTED.probabilities.nbytes - 1
    )
    with pytest.raises(VrfError, match="forecast_chunks"):
        MODEL.forecast(SCENE)
