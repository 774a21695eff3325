"""The paper's protocol, from annotations to tables."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import make_config, random_model
from vrf_fast import Forecaster, Relation, Tracks, VrfError, read_videos
from vrf_fast.datasets.build import build_dataset
from vrf_fast.datasets.recipes import Recipe
from vrf_fast.datasets.runs import run_key_frames
from vrf_fast.datasets.splits import source_video
from vrf_fast.readers.dataset_file import load_dataset
from vrf_fast.readers.vidor import write_vidor

FROZEN = Path(__file__).parent / "frozen"
VERBS = ["watch", "grab", "hold", "release", "push"]
TINY = [
    "--d-model",
    "8",
    "--d-graph",
    "8",
    "--d-feed-forward",
    "8",
    "--heads",
    "2",
    "--epochs",
    "1",
]


def video(name, spans, frames=60):
    """Track 0 moves a pixel a frame, so a box tells its frame."""
    at = np.arange(frames).repeat(2)
    return Tracks(
        frames=at,
        ids=[0, 1] * frames,
        categories={0: "Child", 1: "toy"},
        boxes=np.outer(at * ([1, 0] * frames), [1, 0, 1, 0]) + np.array([0, 0, 50, 50]),
        fps=30,
        frame_size=(640, 480),
        relations=[Relation(0, 1, *span) for span in spans],
        name=name,
    )


def stories(count=24, seed=0, runs=5):
    rng = np.random.default_rng(seed)
    return [
        video(
            f"ILSVRC2015_train_{i // 2:05}{i % 2:03}",
            [(VERBS[(first + run) % 5], 9 * run, 9 * run + 9) for run in range(runs)],
            9 * runs,
        )
        for i, first in enumerate(rng.choice(5, count, p=[0.6, 0.1, 0.1, 0.1, 0.1]))
    ]


def build(videos, **rules):
    return build_dataset(lambda: videos, Recipe(**{"balance": 1} | rules))


@pytest.fixture
def built(vrf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("videos").mkdir()
    for each in stories():
        write_vidor(Path("videos", f"{each.name}.json"), each)
    command = "dataset build videos --recipe vrf-vidor --balance 1 -o set.json"
    assert vrf(*command.split())[0] == 0
    return load_dataset(Path("set.json"))


def test_key_frames_at_thirds_of_the_run_begun_last_and_then_the_rarer():
    tracks = video("a", [("watch", 0, 40), ("hold", 9, 21), ("grab", 9, 18), ("push", 50, 51)])
    keys = run_key_frames(
        tracks, tracks.relations, {"watch": 1, "hold": 9, "grab": 2, "push": 1}, 2
    )
    assert [(key.frame, key.predicate) for key in keys] == [
        *[(3, "watch"), (6, "watch"), (12, "grab"), (15, "grab"), (19, "hold"), (20, "hold")],
        *[(27, "watch"), (33, "watch"), (50, "push")],
    ]
    assert [key.subject[0] for key in keys] == [key.frame for key in keys]


def test_each_rule_says_what_it_dropped():
    spans = [("walk_left", 0, 20), ("walk_left", 15, 30), ("left", 0, 9), ("shout_at", 0, 9)]
    odd = [video("odd", [*spans, ("hold", 30, 40)])]
    rules = {"spatial": ("left",), "invisible": ("shout_at",), "strip_places": True}
    _, log = build(stories() + odd, **rules)
    assert [log[rule] for rule in ("semantics", "visuality", "quantity")] == [
        f"dropped 1 relations: {name}" for name in ("left", "shout_at", "walk")
    ]
    assert log["kinds"].startswith("kept 24 of 25 pairs")
    dataset, _ = build(stories() + odd, kinds=2, rarest=0, **rules)
    (clip,) = (clip for clip in dataset.train + dataset.test if clip.video == "odd")
    assert clip.predicates == ["walk", "walk", "hold", "hold"]


def test_long_clips_keep_their_start_and_subsets_their_end():
    dataset, _ = build(stories(runs=20), length=5)
    assert [key.frame // 9 for key in dataset.train[0].key_frames] == [12, 13, 13, 14, 14]
    clip = next(dataset.clips("", "train"))
    assert set(clip.frames) == set(clip.key_frames)


@settings(max_examples=15)
@given(st.integers(0, 99), st.sampled_from(["random", "per-predicate"]))
def test_splits_are_seeded_balanced_and_by_source_video(seed, split):
    videos = stories(60, seed)
    rules = {
        "balance": 0.3,
        "split": split,
        "seed": seed,
        "test_clips": 6 if split == "random" else 1,
    }
    dataset, _ = build(videos, **rules)
    assert dataset == build(videos[::-1], **rules)[0]
    train, test = ({source_video(c.video) for c in part} for part in (dataset.train, dataset.test))
    assert not train & test
    everything = Counter(each.relations[-1].predicate for each in videos)
    targets = Counter(clip.predicates[-1] for clip in dataset.test)
    assert targets.keys() == everything.keys()
    assert len(dataset.test) <= (6 if split == "random" else len(everything))
    kept = Counter(clip.predicates[-1] for clip in dataset.train) + targets
    others = everything.total() - everything["push"]
    assert kept["push"] <= 0.3 / 0.7 * others


def test_too_few_clips():
    with pytest.raises(VrfError, match=r"leave 0 clips.*kept 0 of 24 pairs"):
        build(stories(), kinds=6)


def test_train_takes_one_part_and_evaluate_the_other(vrf, built):
    _, _, message = vrf("train", "set.json", "-o", "m", "--validation-share", 0, *TINY)
    assert f"on {len(built.train)} videos" in message
    scores = json.loads(vrf("evaluate", "set.json", "--model", "m", "--json")[1])
    assert (scores["videos"], scores["cases"]) == (6, 6 * 5)  # one target, from each distance
    assert scores["results"]["pattern"]["steps"]["1"]["accuracy"] == 1
    assert scores["results"]["repeat_last"]["steps"]["2"]["accuracy"] == 0

    assert vrf("forecast", "set.json", "--model", "m", "-o", "out.parquet")[0] == 0
    table = pq.read_table("out.parquet")
    assert table["seconds_ahead"].null_count == len(table) > 0
    assert "has no clock" in vrf("forecast", "videos", "--model", "m")[2]
    assert "leave out --every" in vrf("train", "set.json", "-o", "m", "--every", 1)[2]
    random_model(make_config()).save("clock")
    assert "its own key frames" in vrf("forecast", "set.json", "--model", "clock")[2]
    with pytest.raises(VrfError, match="cannot stream"):
        Forecaster.load("m").stream(frame_size=(640, 480))


def test_a_datasets_features(vrf, extract, tmp_path):
    for name in "ab":
        path = tmp_path / "tracks" / f"{name}.json"
        annotation = json.loads(path.read_text())
        first, second = (each["tid"] for each in annotation["subject/objects"][:2])
        annotation["relation_instances"] = [
            {"subject_tid": s, "object_tid": o, "predicate": p, "begin_fid": b, "end_fid": b + 9}
            for s, o in ((first, second), (second, first))
            for p, b in (("grab", 0), ("hold", 9))
        ]
        path.write_text(json.dumps(annotation))
    vrf("dataset", "build", "tracks", "--recipe", "vidvrd", "--kinds", 2, "-o", "set.json")
    (tmp_path / "tracks").rename("annotations")
    (tmp_path / "set.json").rename("tracks")
    assert "extracted 3 videos (36 crops)" in extract()[2]
    features = "--features", "cache"
    assert vrf("train", "tracks", *features, "-o", "m", "--validation-share", 0, *TINY)[0] == 0
    assert vrf("evaluate", "tracks", *features, "--model", "m")[0] == 0


def test_statistics(vrf, built):
    _, text, _ = vrf("dataset", "stats", "set.json", "-o", "figures")
    clips = len(built.train + built.test)
    assert ["child", str(clips)] in [line.split() for line in text.splitlines()]
    assert "grab > hold" in text
    assert sorted(path.stem for path in Path("figures").iterdir()) == [f"figure{n}" for n in "2345"]


def test_the_first_format_opens_and_a_newer_one_is_refused(tmp_path):
    (clip,) = read_videos(FROZEN / "dataset_v1.json", part="test")
    assert (clip.categories, clip.key_frames.tolist()) == (("child", "toy"), [3, 6, 12, 15])
    (tmp_path / "new.json").write_text('{"vrf_fast_dataset": 2}')
    with pytest.raises(VrfError, match=r"version 2.*version 1"):
        next(read_videos(tmp_path / "new.json"))


def test_tables_resume(vrf, built):
    command = "tables", "set.json", "-o", "out", "--tables", "3,5,7", "--seeds", 2, *TINY
    status, text, message = vrf(*command)
    assert status == 0, message
    assert "| V+SE | not run: no pixels |" in text
    assert "| A A B B pattern | 100.0 (100.0 to 100.0) |" in text
    assert Path("out/figure8.png").exists()
    cell = json.loads(Path("out/tables.json").read_text())[0]["rows"]["SE"][0]
    assert (cell["cases"], len(cell["seeds"])) == (6, 2)

    lost, *kept = sorted(Path("out/runs").iterdir())
    stamps = [path.stat().st_mtime_ns for path in kept]
    lost.unlink()
    assert vrf(*command)[1] == text
    assert stamps == [path.stat().st_mtime_ns for path in kept]


def test_tables_by_the_clock(vrf, built):
    files = sorted(Path("videos").iterdir())
    options = "-o", "out", "--tables", 4, "--seeds", 1, "--jobs", 1, "--every", 0.1, *TINY
    assert "share source videos" in vrf("tables", *files[:19], "--test", *files[19:], *options)[2]
    assert vrf("tables", *files[:18], "--test", *files[18:], *options)[0] == 0
    rows = json.loads(Path("out/tables.json").read_text())[0]["rows"]
    loss = {name: cells[1]["mean"] for name, cells in rows.items()}
    assert loss["GCT less Trees"] == pytest.approx(loss["GCT"] - loss["Trees"])
    assert loss["Trees"] < loss["PM"]
