"""Training and forecasting with features from video."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.clips import HEIGHT, WIDTH, save_backbone, write_clip
from tests.support import (
    assert_close,
    make_config,
    random_model,
    random_tracks,
    resized,
    torch_forecast,
)
from vrf_fast import Forecaster, Relation, Tracks, VrfError, read_tracks
from vrf_fast.features.cache import FeatureCache
from vrf_fast.features.extractor import Extractor
from vrf_fast.nn.gct import GCT
from vrf_fast.readers.vidor import write_vidor
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.training.examples import Examples


@pytest.fixture
def model(vrf, extract):
    extract()
    assert (
        vrf(
            "train",
            "tracks",
            "--features",
            "cache",
            "-o",
            "model",
            "--preset",
            "paper",
            "--epochs",
            1,
        )[0]
        == 0
    )
    return Path("model")


def test_every_way_to_the_features_gives_the_same_forecasts(vrf, extract, model, weights):
    assert "(36 crops)" in extract("--model", model, output="lean")[2]  # not the pair of cups
    for name, *source in [
        ("a", "--features", "cache"),
        ("b", "--features", "lean"),
        ("c", "--videos", "videos", "--weights", weights),
    ]:
        assert (
            vrf("forecast", "tracks", "--model", model, "-o", f"{name}.csv", "--all", *source)[0]
            == 0
        )
    a, b, c = (np.loadtxt(f"{name}.csv", delimiter=",", skiprows=1, usecols=10) for name in "abc")
    assert_close(a, b, 1e-3)
    assert_close(b, c, 0)

    forecaster, tracks = Forecaster.load(model), read_tracks("tracks/a.json")
    forecaster.extractor = Extractor.for_model(forecaster.config, weights=weights)
    direct = forecaster.forecast(tracks, video="videos/a.mp4").probabilities
    assert_close(direct.ravel(), c[: direct.size], 1e-7)
    assert_close(direct, torch_forecast(forecaster.model, FeatureCache("lean").attach(tracks)))


def test_a_resumed_folder_notices_a_changed_video(vrf, extract, model, weights):
    sources = {"x": ("--features", "cache"), "y": ("--videos", "videos", "--weights", weights)}

    def forecast(out):
        return vrf("forecast", "tracks", "--model", model, "-o", out, "--jobs", 1, *sources[out])[2]

    assert all("forecast 2 inputs" in forecast(out) for out in sources)
    shutil.copy("videos/a.mp4", "videos/b.mp4")
    extract()
    assert all("forecast 1 inputs; 1 were done" in forecast(out) for out in sources)


def test_missing_or_mismatched_features_are_errors(vrf, extract, model, tmp_path):
    extract("--pooling", "roi", output="roi")
    extract("--every", "1/2", output="sparse")
    extract(output="partial")
    Path("partial/videos/b").rename("gone")
    other = save_backbone(tmp_path / "other", 1)
    for options, message in [
        ((), "needs visual features: pass --features or --videos"),
        (("--features", "roi"), "/roi/"),
        (("--features", "sparse"), "a.json: frame 10: no visual features for track 2"),
        (("--features", "partial"), "has no features for the video b"),
        (("--features", "videos"), "no such feature cache"),
        (("--videos", "videos", "--weights", other), "pass its own weights"),
        (("--features", "cache", "--model", "tabletop"), "uses no visual features"),
    ]:
        for command in ("forecast", "evaluate"):
            status, text, said = vrf(command, "tracks", "--model", model, *options)
            assert (status, text, said.count("\n")) == (1, "", 1)
            assert message in said


def signal_video(folder, seed):
    """Labels are coin tosses and boxes never move, but the cup's colour tells the next label."""
    held = np.random.default_rng(seed).random(31) < 0.5
    images = np.full((30, HEIGHT, WIDTH, 3), 100, np.uint8)
    images[:, 30:70, 90:130] = np.where(held[1:, None], (220, 40, 40), (40, 40, 220))[:, None, None]
    write_clip(Path(f"videos/{seed}.mp4"), images, fps=3)
    tracks = Tracks(
        frames=np.arange(30).repeat(2),
        ids=[0, 1] * 30,
        categories={0: "hand", 1: "cup"},
        boxes=[[20, 30, 60, 70], [90, 30, 130, 70]] * 30,
        fps=3,
        frame_size=(WIDTH, HEIGHT),
        relations=[Relation(0, 1, "holding", n, n + 1) for n in np.flatnonzero(held[:30]).tolist()],
        name=str(seed),
    )
    Path(folder).mkdir(exist_ok=True, parents=True)
    write_vidor(Path(folder, f"{seed}.json"), tracks)


@pytest.mark.parametrize("pooling", ["crop", "roi"])
def test_only_the_visual_model_learns_what_only_pixels_tell(vrf, extract, pooling):
    for seed in range(16):
        signal_video("tracks/train" if seed < 10 else "tracks/test", seed)
    extract("--pooling", pooling)

    def accuracy(*features):
        options = (
            "-o model --horizon 1 --history 3 --epochs 40 --batch-size 64 --validation-share 0"
        )
        assert vrf("train", "tracks/train", *options.split(), *features)[0] == 0
        _, text, _ = vrf("evaluate", "tracks/test", "--model", "model", "--json", *features)
        return {name: r["pooled"]["accuracy"] for name, r in json.loads(text)["results"].items()}

    assert accuracy("--features", "cache")["model"] > 0.97
    assert max(accuracy().values()) < 0.62


CONFIG = make_config(resized("compact", features=("visual", "geometry"), d_visual=8, history=4))


def test_a_small_memory_budget_gives_every_window_its_own_features(monkeypatch):
    network, gather = GCT.of(random_model(CONFIG)), Examples._gather
    videos = [random_tracks(CONFIG, seed, tracks=3, frames=200) for seed in range(4)]
    scenes = [Scene(video, CONFIG, Names(CONFIG.vocabulary)) for video in videos]

    @torch.no_grad()
    def embedded(budget):
        windows, frames, held = [], [], set()

        def watched(self, graph, at, *tables):
            windows.extend(at[0].tolist())
            held.add(graph.visual[1].nbytes)
            return gather(self, graph, at, *tables)

        monkeypatch.setattr(Examples, "_gather", watched)
        for (chosen, *_), _ in Examples(scenes, budget).batches(100, np.random.default_rng(0)):
            frames.append(network.embed_windows(chosen) * (chosen.rows >= 0)[..., None])
        return np.concatenate(frames)[np.argsort(windows)], held

    (whole, (everything,)), (pieces, loads) = embedded(1e9), embedded(100_000)
    assert 3 * max(loads) <= 100_000 < everything
    assert_close(pieces, whole)


def test_blocks_of_features_change_no_forecast(monkeypatch):
    forecaster, tracks = Forecaster(random_model(CONFIG)), random_tracks(CONFIG, frames=30)
    whole = forecaster.forecast(tracks)
    monkeypatch.setattr("vrf_fast.tracks.scene._BLOCK_CROPS", 7)
    assert len(list(forecaster.forecast_chunks(tracks))) > 20
    np.testing.assert_array_equal(forecaster.forecast(tracks).probabilities, whole.probabilities)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, -np.nan])
def test_features_that_are_not_finite(dtype, value):
    tracks = random_tracks(CONFIG)
    tracks.visual.vectors = tracks.visual.vectors.astype(dtype)
    tracks.visual.vectors[10, 3] = value
    with pytest.raises(VrfError, match=r"frame 1, tracks .*not finite"):
        Forecaster(random_model(CONFIG)).forecast(tracks)
