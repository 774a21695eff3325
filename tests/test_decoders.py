"""Frame n is frame n, on every decoder."""

import itertools

import numpy as np
import pytest
from PIL import Image

from tests.clips import number_of, numbered, write_clip
from vrf_fast import VrfError
from vrf_fast.devices import choose_device
from vrf_fast.features.decoders import open_video

COUNT = 120
UNEVEN = np.random.default_rng(0).integers(1, 9, COUNT).cumsum()
H264 = {"bf": "3", "g": "25", "b_strategy": "0", "sc_threshold": "0"}
VP9 = {"g": "25", "auto-alt-ref": "1", "lag-in-frames": "16", "cpu-used": "8", "crf": "20"}
CLIPS = {
    "b-frames.mp4": ("libx264", H264, {}),
    "long-gop.mp4": ("libx264", H264 | {"g": "500"}, {}),
    "open-gop.mkv": ("libx264", H264 | {"x264-params": "open-gop=1", "g": "23"}, {}),
    "variable.mp4": ("libx264", H264, {"stamps": UNEVEN}),
    "late.mp4": ("libx264", H264, {"stamps": np.arange(COUNT) + 95}),
    "late.ts": ("libx264", H264, {"stamps": np.arange(COUNT) + 95}),
    "turned-90.mp4": ("libx264", H264, {"rotation": 90}),
    "turned-180.mov": ("libx264", H264, {"rotation": 180}),
    "mirrored.mp4": ("libx264", H264, {"rotation": 270, "mirror": True}),
    "b-frames.avi": ("mpeg4", {"bf": "2", "b": "2M"}, {}),
    "raw.h264": ("libx264", H264, {}),
    "hevc.mp4": ("libx265", {"x265-params": "keyint=23:log-level=none"}, {}),
    "av1.mkv": ("libsvtav1", {"g": "25"}, {}),
    "vp8.webm": ("libvpx", {"b": "1M"}, {}),
    "vp9.webm": ("libvpx-vp9", VP9, {}),
    "vp9-long-gop.webm": ("libvpx-vp9", VP9 | {"g": "500"}, {}),
    "vp9-variable.mp4": ("libvpx-vp9", VP9, {"stamps": UNEVEN}),
    "vp9-late.mkv": ("libvpx-vp9", VP9, {"stamps": np.arange(COUNT) + 95}),
    "vp9-turned.mp4": ("libvpx-vp9", VP9, {"rotation": 270}),
    "mjpeg.mov": ("mjpeg", {"b": "4M"}, {}),
}
CHOICES = [range(COUNT), range(0, COUNT, 10), range(1, COUNT, 7), [21, 22, 68, 91], [COUNT - 1], []]


def opened(path, decoder):
    if decoder == "dali":
        pytest.importorskip("nvidia.dali")
    return open_video(path, decoder, choose_device())


def read(video, numbers):
    return [number_of(frame.cpu()) for frame in video.frames(np.array(numbers, np.int64))]


def clip(folder, name):
    codec, options, rest = CLIPS[name]
    return write_clip(folder / name, map(numbered, range(COUNT)), codec, options, **rest)


def cases():
    for name in CLIPS:
        yield name, "pyav"
        on_gpu = choose_device().type == "cuda" and name.endswith(("mp4", "mkv", "mov"))
        if on_gpu or name.startswith(("vp9", "mjpeg")):
            yield name, "dali"


@pytest.mark.parametrize(("name", "decoder"), list(cases()))
def test_frame_n_is_frame_n(tmp_path, monkeypatch, name, decoder):
    video = opened(clip(tmp_path, name), decoder)
    assert video.decoder.startswith(decoder)
    if decoder == "dali":  # so that it takes several clips, some from one key packet
        monkeypatch.setattr("vrf_fast.features.dali._CLIP_PIXELS", 9 * 160 * 96)
    for threads, numbers in itertools.product((1, 3), CHOICES):
        monkeypatch.setattr("torch.get_num_threads", lambda threads=threads: threads)
        assert read(video, numbers) == list(numbers)
    with pytest.raises(VrfError, match=f"key frame {COUNT} is past the end .* {COUNT} frames"):
        read(video, [3, COUNT, COUNT + 10])


@pytest.mark.parametrize("name", ["b-frames.mp4", "open-gop.mkv", "hevc.mp4", "av1.mkv"])
def test_the_clips_cut_for_a_gpu_hold_the_right_frames(tmp_path, monkeypatch, name):
    """DALI takes these codecs only on a GPU, so here PyAV decodes what it would be given."""
    dali = pytest.importorskip("vrf_fast.features.dali", exc_type=ImportError)

    def by_pyav(_, data, frames):
        (tmp_path / "cut.mkv").write_bytes(data)
        return list(opened(tmp_path / "cut.mkv", "pyav").frames(frames))

    monkeypatch.setitem(dali._CODECS, "cpu", dali._CODECS["cuda"])
    monkeypatch.setattr(dali, "_CLIP_PIXELS", 9 * 160 * 96)
    monkeypatch.setattr(dali.DaliVideo, "_run_pipeline", by_pyav)
    video = opened(clip(tmp_path, name), "dali")
    for numbers in CHOICES:
        assert read(video, numbers) == list(numbers)


@pytest.mark.parametrize(("codec", "decoder"), [("libx264", "pyav"), ("libvpx-vp9", "dali")])
def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path, codec, decoder):
    path = write_clip(
        tmp_path / "cut.mp4", map(numbered, range(40)), codec, stamps=np.arange(40) - 7
    )
    video = opened(path, decoder)
    assert (video.count, read(video, [0, 10, 32])) == (33, [7, 17, 39])


def test_a_refused_codec_goes_to_pyav_unless_dali_is_forced(tmp_path):
    path = clip(tmp_path, "b-frames.avi")
    assert opened(path, "auto").decoder == "pyav"
    with pytest.raises(VrfError, match=r"DALI cannot decode this file \(mpeg4\)"):
        opened(path, "dali")


def test_a_folder_of_images(tmp_path):
    for number in range(12):
        Image.fromarray(numbered(number)).save(tmp_path / f"take2_{number + 1}.PNG")
    (tmp_path / "notes.txt").touch()
    assert read(opened(tmp_path, "auto"), [0, 2, 9, 11]) == [0, 2, 9, 11]
    with pytest.raises(VrfError, match="key frame 12 is past the end"):
        read(opened(tmp_path, "auto"), [12])
    (tmp_path / "take2_5.PNG").unlink()
    with pytest.raises(VrfError, match=r"take2_6\.PNG follows take2_4\.PNG"):
        opened(tmp_path, "auto")


def test_a_playlist_opens_no_other_file(tmp_path):
    clip(tmp_path, "b-frames.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile b-frames.mp4\n")
    with pytest.raises(VrfError, match="not a video"):
        opened(tmp_path / "list.mp4", "auto")


def test_the_check_passes_and_sees_a_slip_of_one_frame(vrf, tmp_path, monkeypatch):
    dali = pytest.importorskip("vrf_fast.features.dali", exc_type=ImportError)
    path = clip(tmp_path, "vp9.webm")
    status, text, _ = vrf("info", "--check", path)
    assert (status, "agree on 16 of 120 frames" in text) == (0, True)
    decode = dali.DaliVideo._decode
    monkeypatch.setattr(
        dali.DaliVideo, "_decode", lambda self, n: decode(self, np.maximum(n - 1, 0))
    )
    status, _, message = vrf("info", "--check", path)
    assert (status, "frame 7: DALI's differs" in message) == (1, True)
