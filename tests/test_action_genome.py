import os
import pickle

import numpy as np
import pytest

from vrf_fast import VrfError, read_videos
from vrf_fast.readers.action_genome import OBJECTS, PEOPLE


def thing(name, contact=None):
    return {
        "class": name,
        "bbox": contact and (np.float64(10), 20, 30.0, 40.0),
        "attention_relationship": contact and ["looking_at"],
        "spatial_relationship": contact and ["in_front_of"],
        "contacting_relationship": contact and [contact],
        "metadata": {"tag": name, "set": "train"},
        "visible": bool(contact),
    }


def person(found=True):
    box = np.array([[1, 2, 50, 90]], np.float32)[: int(found)]
    return {"bbox": box, "bbox_size": (480, 270), "keypoints": np.ones((17, 3), ">f8", order="F")}


def save(folder, objects, people, protocol=4):
    for name, content in {OBJECTS: objects, PEOPLE: people}.items():
        (folder / name).write_bytes(pickle.dumps(content, protocol))
    return folder


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_unsorted_interleaved_records(tmp_path, protocol):
    objects = {
        "B.mp4/000090.png": [thing("cup/glass/bottle", "holding"), thing("light")],
        "A.mp4/000005.png": [thing("light")],
        "B.mp4/000012.png": [thing("cup/glass/bottle", "touching")],
    }
    people = {key: person(key != "B.mp4/000012.png") for key in objects}
    first, second = read_videos(save(tmp_path, objects, people, protocol))
    assert (first.name, first.relations, second.key_frames.tolist()) == ("A", (), [11, 89])
    assert second.boxes.tolist() == [[10, 20, 40, 60], [10, 20, 40, 60], [1, 2, 50, 90]]
    assert {r[:3] for r in second.relations if r.begin == 89} == {
        ("person", "cup/glass/bottle", "holding"),
        ("person", "cup/glass/bottle", "looking_at"),
        ("cup/glass/bottle", "person", "in_front_of"),
    }


def test_arrays_of_older_numpy(tmp_path):
    save(tmp_path, {"A.mp4/000001.png": []}, {"A.mp4/000001.png": person()}, 2)
    path = tmp_path / PEOPLE
    path.write_bytes(path.read_bytes().replace(b"numpy._core", b"numpy.core"))
    assert next(read_videos(path)).boxes.tolist() == [[1, 2, 50, 90]]


def test_a_pickle_cannot_run_code(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for content, cause in (Maker(), "asks to run"), (np.array([None]), "not a number"):
        with pytest.raises(VrfError, match=f"{OBJECTS}: .*{cause}"):
            next(read_videos(save(tmp_path, {"A.mp4/000001.png": content}, {})))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([], "Expected `object`"),
        ({"frame": []}, "the key 'frame'"),
        ({"A.mp4/000002.png": []}, "A.mp4, image 2: person_bbox.pkl has no record"),
        ({"A.mp4/000001.png": [{"class": "cup"}]}, "A.mp4, image 1: .*`bbox`"),
    ],
)
def test_bad_records(tmp_path, objects, message):
    with pytest.raises(VrfError, match=message):
        next(read_videos(save(tmp_path, objects, {"A.mp4/000001.png": person()})))


def test_from_pickles_to_forecasts_without_times(vrf, tmp_path, monkeypatch):
    story = ["not_contacting"] * 3 + ["touching", "holding", "holding", "wearing"]
    objects = {
        f"V{video}.mp4/{9 * i + 1:06}.png": [thing("clothes", contact)]
        for video in range(12)
        for i, contact in enumerate(story)
    }
    monkeypatch.chdir(save(tmp_path, objects, dict.fromkeys(objects, person())))
    _, text, _ = vrf("dataset", "build", ".", "--recipe", "vrf-ag", "-o", "ag.json")
    assert "visuality   dropped 84 relations: looking_at" in text
    assert "13,447" in text
    assert next(read_videos("ag.json")).key_frames.tolist() == [9, 18, 27, 36, 45, 54]
    assert vrf("train", "ag.json", "-o", "model", "--epochs", 1)[0] == 0
    assert vrf("forecast", "ag.json", "--model", "model", "-o", "out.jsonl")[0] == 0
    assert '"time":null' in (tmp_path / "out.jsonl").read_text()
    assert "nan" not in vrf("forecast", "ag.json", "--model", "model")[1]
