"""Decoding, extraction, and training from a cache."""

import itertools
import os
import shutil
import time
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from statistics import median

import av
import cv2
import numpy as np
import pytest
import timm
import torch
from torchvision.transforms import v2

from benchmarks.race import Turn, race
from benchmarks.scenes import crowd, model_of
from tests.clips import write_clip
from vrf_fast.devices import choose_device
from vrf_fast.features.cache import FeatureCache
from vrf_fast.features.crops import wanted_crops
from vrf_fast.features.decoders import open_video
from vrf_fast.features.entry import Origin, boxes_fingerprint, write_entry
from vrf_fast.features.extractor import Extractor
from vrf_fast.features.fill import Filler
from vrf_fast.features.identity import DEFAULT_BACKBONE, Identity
from vrf_fast.training.examples import Examples
from vrf_fast.training.loop import train
from vrf_fast.training.options import TrainingOptions


@pytest.fixture(autouse=True)
def two_threads():
    torch.set_num_threads(2)


@pytest.fixture(scope="module")
def clips(tmp_path_factory, tiny):
    """A real clip, 768x432 at 10 frames a second, as it is (H.264) and as VP9."""
    original = Path(os.environ["VRF_DATA"]) / "videos" / "one-by-one-person-detection.mp4"
    vp9, count = tmp_path_factory.mktemp("clips") / "vp9.webm", 40 if tiny else 600
    with av.open(original) as container:
        images = (
            f.to_ndarray(format="rgb24") for f in itertools.islice(container.decode(video=0), count)
        )
        write_clip(
            vp9,
            images,
            "libvpx-vp9",
            {"g": "120", "crf": "30", "cpu-used": "8", "deadline": "realtime"},
            fps=10,
        )
    return {"h264": original, "vp9": vp9}


def by_pyav(path, numbers):
    wanted, converter = set(numbers.tolist()), av.video.reformatter.VideoReformatter()
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for number, frame in zip(range(numbers[-1] + 1), container.decode(video=0), strict=False):
            if number in wanted:
                yield converter.reformat(frame, format="rgb24").to_ndarray()


def by_opencv(path, numbers, seek=False):
    capture, position = cv2.VideoCapture(str(path)), 0
    for number in numbers.tolist():
        if seek and number > position:
            capture.set(cv2.CAP_PROP_POS_FRAMES, number)
        else:
            for _ in range(number - position):
                capture.grab()
        position = number + 1
        yield cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2RGB)


def dali_decoder():
    from nvidia.dali import Pipeline, fn

    with Pipeline(batch_size=1, num_threads=2, device_id=None, prefetch_queue_depth=1) as pipeline:
        pipeline.set_outputs(
            fn.decoders.video(fn.external_source(name="file"), frames=fn.external_source(name="at"))
        )

    def decode(path, numbers):
        (frames,) = pipeline.run(file=[np.fromfile(path, np.uint8)], at=[numbers.astype(np.int32)])
        return np.asarray(frames[0])

    return decode


@pytest.mark.real_data
@pytest.mark.parametrize("step", [1, 10, 150])
@pytest.mark.parametrize("codec", ["h264", "vp9"])
def test_decoding(benchmark, report, clips, tiny, codec, step):
    path, numbers = (
        clips[codec],
        np.arange(step // 2, 600, step) if not tiny else np.arange(0, 40, step),
    )
    cpu = choose_device("cpu")
    decoders = {
        "vrf-fast": lambda path, n: open_video(path, "auto", cpu).frames(n),
        "PyAV": by_pyav,
        "OpenCV": by_opencv,
    }
    if step > 1:
        decoders["OpenCV, seeking"] = lambda path, n: by_opencv(path, n, seek=True)
    if codec == "vp9":
        decoders["DALI"] = dali_decoder()
        decoders["vrf-fast on DALI"] = lambda path, n: open_video(path, "dali", cpu).frames(n)

    def job(decode):
        return lambda: [
            np.asarray(frame)[::40, ::40].astype(float) for frame in decode(path, numbers)
        ]

    jobs = {name: job(decode) for name, decode in decoders.items()}
    expected = np.array(jobs["PyAV"]())
    for run in jobs.values():
        assert abs(np.array(run()) - expected).mean() < 3
    turns = {name: Turn(run, 0 if tiny else 0.2) for name, run in jobs.items()}
    ours, theirs = race(benchmark, turns.pop("vrf-fast"), turns, 1 if tiny else 7)
    report(
        "ms a clip", {name: 1e3 * median(t) for name, t in ({"vrf-fast": ours} | theirs).items()}
    )


@torch.inference_mode()
def plain_script(network, path, tracks, key_frames):
    """Decodes every frame, and gives each ordered pair three crops."""
    settings, found = network.pretrained_cfg, {}
    mean, deviation = (torch.tensor(settings[key])[:, None, None] for key in ("mean", "std"))
    scale = v2.Resize(settings["input_size"][1:], v2.InterpolationMode(settings["interpolation"]))
    with av.open(path) as container:
        for number, frame in zip(
            range(tracks.frame_count), container.decode(video=0), strict=False
        ):
            if number not in key_frames:
                continue
            image = torch.from_numpy(frame.to_ndarray(format="rgb24")).permute(2, 0, 1)
            boxes, crops, names = tracks.boxes[tracks.frames == number].astype(int), [], []
            for s, o in itertools.permutations(range(len(boxes)), 2):
                for pair in ([s, s], sorted([s, o]), [o, o]):
                    (left, top), (right, bottom) = boxes[pair, :2].min(0), boxes[pair, 2:].max(0)
                    crops.append(scale(image[:, top:bottom, left:right]))
                    names.append((number, *pair))
            pixels = torch.stack(crops).contiguous(memory_format=torch.channels_last)
            pixels = (pixels / 255 - mean) / deviation
            found.update(
                zip(names, torch.cat([network(batch) for batch in pixels.split(10)]), strict=True)
            )
    return np.stack([found[name] for name in sorted(found)])


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("backbone", "key_frames"), [("mobilenetv3_small_100.lamb_in1k", 20), (DEFAULT_BACKBONE, 2)]
)
def test_extraction(benchmark, report, clips, tiny, tmp_path, backbone, key_frames):
    if tiny and backbone == DEFAULT_BACKBONE:
        pytest.skip("a large download")
    path, count = clips["h264"], 10 * (1 if tiny else key_frames)
    tracks = crowd(model_of("compact").config, count)
    tracks.fps, tracks.frame_size = 10, (768, 432)
    tracks.boxes = (tracks.boxes * 0.6).round().clip([0, 0, 30, 30], [700, 400, 768, 432])

    def extraction(pooling):
        extractor = Extractor(backbone, pooling, device="cpu")

        def run():
            shutil.rmtree(tmp_path / pooling, ignore_errors=True)
            cache = FeatureCache.for_writing(tmp_path / pooling, extractor.backbone.identity)
            Filler(extractor, cache, Fraction(1)).fill(tracks, path)

        run()
        return Turn(run, 0)

    crop, roi = extraction("crop"), extraction("roi")
    network, plain = timm.create_model(backbone, pretrained=True, num_classes=0).eval(), []
    script = Turn(lambda: plain.append(plain_script(network, path, tracks, range(0, count, 10))), 0)
    ours, theirs = race(benchmark, crop, {"roi": roi, "plain script": script}, 1 if tiny else 3)
    error = FeatureCache(tmp_path / "crop").entry(tracks.name).vectors[:] - plain[0]
    difference = np.linalg.norm(error, axis=1) / np.linalg.norm(plain[0], axis=1)
    assert difference.max() < 1e-3  # float16
    times = {name: 1e4 * median(t) / count for name, t in ({"crop": ours} | theirs).items()}
    report("ms a key frame", times)


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_training_from_a_large_cache(benchmark, report, tiny, tmp_path, monkeypatch, preset):
    """Each video has one labelled pair, so that it brings many features for few windows."""
    config, rng, videos = model_of(preset).config, np.random.default_rng(0), []
    cache = FeatureCache.for_writing(tmp_path / "cache", Identity("noise", "crop", "0"))
    for number in range(16 if tiny else 64):
        tracks = crowd(config, 20 if tiny else 128)
        tracks.name, tracks.categories = f"video{number}", ("hand", "cup", *["wall"] * 4)
        tracks.relations = tuple(r for r in tracks.relations if r[:2] == (0, 1))
        crops = wanted_crops(tracks, config.period)
        with cache.replacing(tracks.name) as folder:
            origin = Origin(tracks.name, "none", "", boxes_fingerprint(tracks))
            write_entry(
                folder,
                origin,
                crops.frames,
                crops.ids,
                1536,
                [rng.standard_normal((len(crops), 1536), np.float32)],
            )
        videos.append(cache.attach(tracks))

    batches, waits, steps = Examples.batches, [], []

    def timed(*arguments):
        clock = time.perf_counter()
        for batch in batches(*arguments):
            waits.append(time.perf_counter() - clock)
            yield batch
            steps.append(time.perf_counter() - clock)
            clock = time.perf_counter()

    monkeypatch.setattr(Examples, "batches", timed)
    shape = replace(config.architecture, features=tuple({"visual", *config.architecture.features}))
    options = TrainingOptions(architecture=shape, epochs=1, validation_share=0, memory_gb=0.03)
    benchmark.pedantic(train, (videos, options))
    shares = {
        "waiting, %": 100 * sum(waits) / sum(steps),
        "after the first step, %": 100 * sum(waits[1:]) / sum(steps[1:]),
    }
    report("", {"ms a step": 1e3 * np.mean(steps)} | shares)
