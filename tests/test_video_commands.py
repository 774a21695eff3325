"""`vrf track` and `vrf render`, with a detector of colours in place of a pretrained one."""

import os
import pty
import re
import signal
import subprocess
import sys
import termios
from pathlib import Path

import av
import numpy as np
import pytest
import transformers
from PIL import Image
from supervision import Detections

from tests.clips import write_clip
from tests.support import make_config, random_model
from vrf_fast import Forecaster, read_tracks
from vrf_fast.demo import CUP, GRASP, HAND, drinking_scene
from vrf_fast.plots.cards import moments
from vrf_fast.readers.vidor import write_vidor
from vrf_fast.tracking.classes import categories_for


def squares(number):
    """A red hand moves towards a green cup."""
    image = np.zeros((96, 160, 3), np.uint8)
    image[10:40, 2 * number : 2 * number + 30, 0] = image[50:80, 110:140, 1] = 255
    return image


class Colours:
    name, sure = "colours", 0.5

    def __init__(self, *_, **__):
        self.categories = {0: "hand", 1: "cup"}

    def detect(self, frame):
        spots = [np.argwhere(frame.numpy()[..., channel] > 128)[:, ::-1] for channel in (0, 1)]
        boxes = np.array([[*spot.min(0), *spot.max(0) + 1] for spot in spots], float)
        return Detections(boxes, confidence=np.ones(2), class_id=np.arange(2))


@pytest.fixture
def clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vrf_fast.tracking.detector.Detector", Colours)
    return write_clip(tmp_path / "clip.mp4", map(squares, range(45)))


@pytest.mark.parametrize("kind", ["steady", "avi", "uneven", "images"])
def test_a_video_gives_the_forecasts_of_its_track_table(vrf, clip, kind):
    options = ["--stride", 5]
    if kind == "avi":
        clip = write_clip(Path("clip.avi"), map(squares, range(45)), "mjpeg")
    elif kind == "uneven":
        write_clip(clip, map(squares, range(45)), stamps=np.cumsum([1] * 20 + [2] * 25))
    elif kind == "images":
        (clip := Path("clip")).mkdir()
        for number in range(45):
            Image.fromarray(squares(number)).save(clip / f"{number}.png")
        assert "pass --fps" in vrf("track", clip)[2]
        options += ["--fps", 30]
    Path("tracks.csv").write_text(vrf("track", clip, *options)[1])
    tracks = read_tracks("tracks.csv")
    assert (tracks.name, tracks.categories, tracks.frame_size) == (
        "clip",
        ("hand", "cup"),
        (160, 96),
    )
    hand = tracks.track == 0
    np.testing.assert_allclose(tracks.boxes[hand, 0], 2 * np.arange(5, 45, 5), atol=1)
    assert tracks.time_of(np.array(40)) == pytest.approx((61 if kind == "uneven" else 40) / 30)
    text = vrf("forecast", clip, *options)[1]
    assert "hand 0" in text
    assert text == vrf("forecast", "tracks.csv")[1]


def test_a_folder_of_videos_in_which_nothing_is_found(vrf, clip, monkeypatch):
    monkeypatch.setattr(Colours, "detect", lambda *_: Detections.empty())
    status, _, message = vrf("forecast", clip.parent, "-o", "out.csv")
    assert (status, message.count("clip.mp4: colours found nothing")) == (0, 1)
    assert vrf("track", clip)[1].count("\n") == 1
    assert vrf("render", clip, "-o", "still.png")[0] == 0


def test_a_detector_with_none_of_the_pairs_is_refused_before_it_loads(vrf, tmp_path):
    transformers.YolosConfig(id2label={0: "dog", 1: "Cup"}).save_pretrained(tmp_path / "detector")
    clip = write_clip(tmp_path / "clip.mp4", map(squares, range(3)))
    command = "forecast", clip, "--detector", tmp_path / "detector"
    assert "make none of the model's pairs" in vrf(*command)[2]
    assert "safetensors" in vrf(*command, "--map", "dog=hand")[2]


def test_cocos_names_become_the_models():
    words = Forecaster.load("outdoor").config.vocabulary
    found = categories_for(["cat", "sports ball", "toaster", "truck"], words, {"truck": "car"})
    assert found == {"cat": "domestic_cat", "sports ball": "ball", "truck": "car"}


def test_rendering_keeps_the_videos_frames_and_times(vrf, clip):
    assert vrf("render", clip, "-o", "out.mp4", "--timeline", "plot.svg")[0] == 0
    with av.open("out.mp4") as container:
        frames = list(container.decode())
    assert [frame.time for frame in frames] == pytest.approx(np.arange(45) / 30)
    red, green, _ = frames[20].to_ndarray(format="rgb24")[6 * 15, 6 * 45]
    assert red > 200 > 50 > green
    assert "holding" in Path("plot.svg").read_text()
    assert "this is an input" in vrf("render", clip, "-o", clip)[2]


def test_a_blank_canvas_and_names_that_look_like_markup(vrf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_vidor(Path("drink.json"), drinking_scene())
    random_model(make_config(predicates=("$\\frac{$", "\x1b[31m"))).save("odd")
    assert (
        vrf("render", "drink.json", "--model", "odd", "-o", "a.png", "--timeline", "b.png")[0] == 0
    )
    assert vrf("render", "drink.json", "-o", "c.png", "--at", 1)[0] == 0
    assert Path("a.png").read_bytes() != Path("c.png").read_bytes()
    assert (
        "--at must be from 0 to 10.97" in vrf("render", "drink.json", "-o", "d.png", "--at", 99)[2]
    )


def test_the_pair_shown_is_the_one_about_to_change():
    model = Forecaster.load()
    chunks = model.forecast_chunks(drinking_scene(), ignore_labels=True, chunk_size=5)
    shown = {moment.frame: moment.cards for moment in moments(chunks, model.model.events, 1)}
    ((*pair, rows),) = shown[30 * GRASP - 10]
    assert (pair, [*rows]) == ([HAND, CUP], ["holding"])


def test_on_a_terminal_long_work_shows_time_left_and_ctrl_c_leaves_nothing(tmp_path):
    scene = drinking_scene()
    scene.frame_count = 10**6
    write_vidor(tmp_path / "long.json", scene)
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "vrf_fast",
        "render",
        tmp_path / "long.json",
        "-o",
        tmp_path / "a.mp4",
    ]
    termios.tcsetwinsize(theirs, (24, 100))
    with subprocess.Popen(command, stderr=theirs) as process:
        os.close(theirs)
        seen = b""
        while not re.search(rb"drawing.*<\d", seen):
            seen += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        try:
            process.wait(60)
        finally:
            process.kill()
    assert process.returncode == 128 + signal.SIGINT
    assert b"Traceback" not in seen + os.read(ours, 4096)
    assert [path.name for path in tmp_path.iterdir()] == ["long.json"]


@pytest.mark.parametrize(
    "command",
    [
        "demo",
        "forecast",
        "track",
        "render",
        "train",
        "evaluate",
        "extract",
        "dataset build",
        "dataset stats",
        "tables",
        "export",
        "info",
    ],
)
def test_help_has_an_example(vrf, command):
    assert f"Example: vrf {command}" in vrf(*command.split(), "--help")[1]
