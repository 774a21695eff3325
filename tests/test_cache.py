"""`vrf extract` and the cache that it fills."""

import json
import re
import resource
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import zarr

from tests.clips import BACKBONE, add_video, numbered, save_backbone, wandering, write_clip
from vrf_fast import VrfError, read_tracks
from vrf_fast.features.cache import FeatureCache
from vrf_fast.readers.vidor import write_vidor

FROZEN = Path(__file__).parent / "frozen"


def contents(cache="cache"):
    """Read with plain zarr."""
    found = {}
    for name, video in zarr.open_group(f"{cache}/videos", mode="r").groups():
        ids = np.array(video.attrs["track_ids"])[video["tracks"][:]].tolist()
        for frame, pair, vector in zip(
            video["frames"][:].tolist(), ids, video["features"][:], strict=True
        ):
            found[name, frame, *pair] = vector.tolist()
    return found


def extracted(outcome):
    assert outcome[0] == 0, outcome[2]
    return int(re.search(r"extracted (\d+) videos", outcome[2])[1])


def read_all(name="a", cache="cache"):
    visual = FeatureCache(cache).attach(read_tracks(f"tracks/{name}.json")).visual
    return visual.read(np.arange(len(visual.frames)))


def test_what_a_cache_records(extract):
    _, _, message = extract()
    assert "decoded with pyav (2)" in message
    assert len(contents()) == 2 * (6 + 6 + 3 + 6)
    root = zarr.open_group("cache", mode="r")
    assert (root.attrs["backbone"], root.attrs["pooling"]) == (BACKBONE, "crop")
    assert (root["videos/a"].attrs["decoder"], root["videos/a/features"].dtype) == (
        "pyav",
        "float16",
    )
    np.testing.assert_array_equal(read_all(), root["videos/a/features"][:])


def test_many_chunks_and_shards(extract, monkeypatch):
    extract(output="whole")
    monkeypatch.setattr("vrf_fast.features.entry.CHUNK_ROWS", 2)
    monkeypatch.setattr("vrf_fast.features.entry.SHARD_CHUNKS", 4)
    extract()
    assert len(list(Path("cache/videos/a/features/c").iterdir())) == 3
    assert contents() == contents("whole")
    rows = np.array([0, 3, 9, 10, 20])
    np.testing.assert_array_equal(
        FeatureCache("cache").entry("a").read(rows), read_all(cache="whole")[rows]
    )


def test_a_cache_written_in_format_1_opens():
    visual = FeatureCache(FROZEN / "cache_v1").attach(read_tracks(FROZEN / "scene.json")).visual
    rows = np.arange(len(visual.frames))
    np.testing.assert_array_equal(visual.read(rows), np.load(FROZEN / "cache_v1_vectors.npy"))


def test_a_rerun_does_only_what_changed(extract):
    assert [extracted(extract()), extracted(extract())] == [2, 0]
    write_clip(Path("videos/a.mp4"), map(numbered, range(500, 540)))
    assert extracted(extract()) == 1
    write_vidor(Path("tracks/b.json"), wandering("b", seed=2, relations=()))
    assert extracted(extract()) == 0
    write_vidor(Path("tracks/b.json"), wandering("b", seed=3))
    with pytest.raises(VrfError, match=r"b\.json: the cache cache holds features of other boxes"):
        read_all("b")
    assert extracted(extract()) == 1
    extract(output="fresh")
    assert contents() == contents("fresh")


def test_other_key_frames_are_added_and_nothing_is_lost(extract):
    extract()
    before = contents()
    assert "(6 crops)" in extract("--every", "0.5")[2]
    after = contents()
    assert {key[1] for key in after} == {0, 10, 15, 20, 30}
    assert before.items() <= after.items()
    assert extracted(extract()) == 0


def test_a_forced_decoder_replaces_anothers_features(extract):
    pytest.importorskip("nvidia.dali")
    for name in "ab":
        Path(f"videos/{name}.mp4").unlink()
        write_clip(Path(f"videos/{name}.webm"), map(numbered, range(40)), "libvpx-vp9")
    extract("--decoder", "pyav")
    by_pyav = read_all()
    assert "decoded with dali-" in extract("--decoder", "dali")[2]
    assert abs(read_all() - by_pyav).max() < 0.1 * by_pyav.std(0).max()
    assert extracted(extract()) == 0


def test_one_cache_holds_one_kind_of_features(extract, tmp_path):
    extract()
    before = contents()
    for options in (("--pooling", "roi"), ("--weights", save_backbone(tmp_path / "other", 1))):
        status, _, message = extract(*options)
        assert (status, "use another cache" in message) == (1, True)
    assert contents() == before
    assert "neither empty nor a feature cache" in extract(output="tracks")[2]


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[50] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [Path.unlink, flip_a_bit, lambda path: path.write_bytes(b"x")])
@pytest.mark.parametrize("file", ["features/c/0/0", "frames/c/0", "features/zarr.json"])
def test_damage_is_an_error_and_a_rerun_mends_it(extract, damage, file):
    extract()
    before = contents()
    damage(Path("cache/videos/a", file))
    with pytest.raises(VrfError, match="a damaged cache entry"):
        read_all()
    assert extracted(extract()) == 1
    assert contents() == before


def test_a_newer_cache_is_refused(extract):
    extract()
    zarr.open_group("cache").attrs["vrf_fast_cache"] = 7
    assert "format version 7, and this vrf-fast reads version 1" in extract()[2]


def test_bad_videos_are_reported_and_the_rest_finish(extract, tmp_path):
    for seed, name in enumerate(["absent", "cut", "short", "twice"]):
        add_video(tmp_path, name, seed)
    Path("videos/absent.mp4").unlink()
    Path("videos/cut.mp4").write_bytes(Path("videos/a.mp4").read_bytes()[:900])
    write_clip(Path("videos/short.mp4"), map(numbered, range(25)))
    shutil.copy("videos/twice.mp4", "videos/twice.mov")
    write_vidor(Path("tracks/other.json"), wandering("a", 4))
    status, _, message = extract()
    assert status == 1
    for part in (
        "no video or folder of images named absent",
        "cut.mp4: damaged",
        "short.mp4: key frame 30 is past the end",
        "more than one video fits",
        "other boxes for the same video",
        "5 failed",
    ):
        assert part in message
    assert {key[0] for key in contents()} == {"a", "b"}


def test_a_videos_name_cannot_leave_the_cache(extract, tmp_path):
    text = Path("tracks/a.json").read_text()
    Path("tracks/a.json").write_text(json.dumps(json.loads(text) | {"video_id": "../../out"}))
    assert extracted(extract()) == 2
    assert {path.name for path in tmp_path.iterdir()} == {"cache", "tracks", "videos"}
    assert len(read_all()) == 21


def test_a_kill_at_any_moment(extract, tmp_path):
    """Copies the cache before every change to it, as a kill at that moment would leave it."""
    copies, turn, watching = [], threading.RLock(), [True]

    def copy(event, arguments):
        changing = event in {"os.mkdir", "os.rename", "os.link", "os.remove", "shutil.rmtree"}
        if changing and "cache" in Path(str(arguments[0])).parts:
            with turn:
                if watching[0] and Path("cache").exists():
                    copies.append(tmp_path / f"copy{len(copies)}")
                    with suppress(shutil.Error):  # another thread's file went in the meantime
                        shutil.copytree("cache", copies[-1])

    sys.addaudithook(copy)
    try:
        extract()
        old = contents()
        write_clip(Path("videos/a.mp4"), map(numbered, range(500, 540)))
        extract()
    finally:
        watching[0] = False
    new = contents()
    assert len(copies) > 30
    assert old != new
    for folder in copies:
        if (folder / "zarr.json").exists():
            found = contents(folder)
            assert len(found) % 21 == 0
            assert found.items() <= old.items() or found.items() <= new.items()
        extracted(extract(output=folder))
        assert contents(folder) == new


def test_a_full_disk(extract):
    extract()
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        status, _, message = extract("--every", "1/6")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, message) == (1, "vrf: error: cache: File too large\n")
    assert contents() == before
    assert extracted(extract("--every", "1/6")) == 2


def test_two_processes_share_the_work(extract, weights, tmp_path):
    for seed in range(8):
        add_video(tmp_path, f"more{seed}", seed % 4)
    command = (
        f"-m vrf_fast extract tracks --videos videos -o cache --threads 1 --backbone {BACKBONE}"
    )
    processes = [
        subprocess.Popen(
            [sys.executable, *command.split(), "--weights", weights],
            stderr=subprocess.PIPE,
            text=True,
        )
        for _ in range(2)
    ]
    assert sum(extracted((p.wait(), *p.communicate())) for p in processes) == 10
    extract(output="alone")
    assert contents() == contents("alone")
