import json
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from tests.support import assert_close, make_config, random_model, random_tracks, resized
from vrf_fast import Forecaster, Relation, Tracks, VrfError
from vrf_fast.config import DEFAULT_EVERY
from vrf_fast.datasets.splits import split_videos
from vrf_fast.datasets.vocabulary import learn_vocabulary
from vrf_fast.evaluation.evaluate import evaluate
from vrf_fast.readers.vidor import write_vidor
from vrf_fast.training.loop import train
from vrf_fast.training.options import TrainingOptions

TINY = resized("compact", d_graph=16, d_model=16, d_feed_forward=32, heads=2, history=4, horizon=2)
OPTIONS = TrainingOptions(architecture=TINY, epochs=3, batch_size=64)


def approach(seed, predicates=("holding",), name=None):
    """A hand moves steadily to a cup, stays on it, and leaves."""
    rng = np.random.default_rng(seed)
    begin = int(rng.integers(4, 14))
    end, frames = begin + int(rng.integers(4, 9)), np.arange(26)
    away = 40.0 * np.maximum(begin - frames, 0) + 40.0 * np.maximum(frames - end + 1, 0)
    cup = np.tile([100.0, 100, 150, 150], (26, 1))
    return Tracks(
        frames=np.tile(frames, 2),
        ids=np.repeat([0, 1], 26),
        categories={0: "hand", 1: "cup"},
        boxes=np.concatenate([cup + away[:, None] * [1, 0, 1, 0], cup]),
        fps=3,
        frame_size=(640, 480),
        relations=[Relation(0, 1, predicate, begin, end) for predicate in predicates],
        name=name or f"video {seed}",
    )


VIDEOS = [approach(seed) for seed in range(12)]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "videos").mkdir()
    for video in VIDEOS:
        write_vidor(tmp_path / "videos" / f"{video.name}.json", video)
    return tmp_path / "videos"


@pytest.mark.parametrize("predicates", [("holding",), ("holding", "touching")])
def test_a_model_learns_to_see_a_grasp_coming(predicates):
    model = train([approach(s, predicates) for s in range(30)], replace(OPTIONS, epochs=20))
    assert model.config.vocabulary.multi_label == (len(predicates) > 1)
    unseen = [approach(seed, predicates) for seed in range(100, 110)]
    for ignore_labels in (False, True):
        results = evaluate(Forecaster(model), unseen, ignore_labels=ignore_labels).results
        assert results["model"].pooled["event_map"] > 0.9
        assert (
            results["model"].pooled["change_ap"]
            > results["transition_counts"].pooled["change_ap"] + 0.25
        )


def test_the_seed_decides_the_model():
    first, again, other = (train(VIDEOS, replace(OPTIONS, seed=seed)).weights for seed in (1, 1, 2))
    np.testing.assert_equal(again, first)
    assert not np.array_equal(other["head.weight"], first["head.weight"])


def test_training_stops_early_and_keeps_the_best_epoch(monkeypatch):
    losses, seen = iter([3, 1, 2, 2, 0]), []

    def scripted(network, _):
        seen.append(network.arrays())
        return next(losses)

    monkeypatch.setattr("vrf_fast.training.loop.validation_loss", scripted)
    model = train(VIDEOS, replace(OPTIONS, epochs=50, patience=2))
    assert len(seen) == 4
    np.testing.assert_equal(model.weights, seen[1])


def test_a_killed_run_resumes_to_the_same_model(vrf, folder, tmp_path):
    command = ["train", folder, "--epochs", 25, "--patience", 25, "--threads", 1, "--d-model", 16]
    killed, whole = tmp_path / "killed.safetensors", tmp_path / "whole.safetensors"
    checkpoint = tmp_path / "killed.safetensors.resume"
    with subprocess.Popen(
        [sys.executable, "-m", "vrf_fast", *map(str, command), "-o", killed]
    ) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not killed.exists()

    status, _, message = vrf(*command, "--seed", 5, "-o", killed)
    assert status == 1
    assert "other videos or options" in message
    status, _, message = vrf(*command, "-o", killed)
    assert status == 0
    assert "resuming" in message
    assert vrf(*command, "-o", whole)[0] == 0
    assert killed.read_bytes() == whole.read_bytes()
    assert not checkpoint.exists()


def test_a_damaged_checkpoint_is_reported_and_can_be_discarded(vrf, folder, tmp_path):
    command = ["train", folder, "--epochs", 1, "-o", tmp_path / "m"]
    (tmp_path / "m.resume").write_text("junk")
    assert "m.resume: a damaged checkpoint" in vrf(*command)[2]
    assert vrf(*command, "--restart")[0] == 0


def test_options_reach_the_model_and_it_can_be_scored(vrf, folder, tmp_path):
    model = tmp_path / "m.safetensors"
    options = "--epochs 1 --every 0.5 --preset paper --use geometry,motion --d-graph 8 --horizon 2"
    assert vrf("train", folder, "-o", model, "--map", "cup=mug", *options.split())[0] == 0
    config = Forecaster.load(model).config
    assert config.architecture == resized(
        "paper", features=("geometry", "motion"), d_graph=8, horizon=2
    )
    assert (config.every, config.vocabulary.pairs) == ((1, 2), (("hand", "mug"),))
    _, text, _ = vrf("evaluate", folder, "--model", model, "--map", "cup=mug", "--json")
    assert list(json.loads(text)["results"]["model"]["steps"]) == ["1", "2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--preset paper", "visual features"),
        ("--heads 5", "5 heads do not divide"),
        ("--every 0", "`every` must be"),
        ("--every 60", "try a smaller --every"),
        ("--use colour", "the features must be"),
        ("--events flying", "'flying' is not one of the predicates"),
        ("-o videos.json", "a track file's name"),
        ("-o absent/model", "does not exist"),
    ],
)
def test_bad_options(vrf, folder, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    status, _, said = vrf("train", folder, "-o", "model", *options.split())
    assert (status, said.count("\n")) == (1, 1)
    assert message in said
    assert list(tmp_path.iterdir()) == [folder]


def test_visual_features_train():
    config = make_config(replace(TINY, features=("visual",), d_visual=6))
    videos = [random_tracks(config, seed) for seed in range(2)]
    options = replace(
        OPTIONS, architecture=replace(config.architecture, d_visual=1536), validation_share=0
    )
    model = train(videos, options)
    assert (model.config.backbone, model.config.architecture.d_visual) == ("noise", 6)
    assert np.isfinite(Forecaster(model).forecast(videos[0]).probabilities).all()


def test_clips_of_one_video_stay_on_one_side_of_the_split():
    clips = [
        approach(0, name=f"ILSVRC2015_train_{video:05}{clip:03}")
        for video in range(10)
        for clip in range(3)
    ]
    training, validation = split_videos(clips, 0.3, seed=0)
    assert (len(training), len(validation)) == (21, 9)
    assert not {c.name[:-3] for c in training} & {c.name[:-3] for c in validation}
    with pytest.raises(VrfError, match="at least two sources"):
        split_videos(clips[:3], 0.3, seed=0)


def test_a_softmax_has_none_only_if_the_labels_have_gaps():
    video = approach(0, ("holding", "near"))
    video.relations = (Relation(0, 1, "near", 0, 9), Relation(0, 1, "holding", 9, 26))
    assert learn_vocabulary([video], DEFAULT_EVERY).outputs == ("holding", "near")
    video.relations = (Relation(0, 1, "near", 0, 9), Relation(0, 1, "holding", 12, 26))
    assert learn_vocabulary([video], DEFAULT_EVERY).outputs == ("holding", "near", "none")


def test_the_papers_recipe_halves_its_rate_when_validation_stalls(monkeypatch):
    losses, rates = iter([1, 2, 2, 2, 2, 2]), []

    def scripted(run, *_):
        rates.append(run._rate(0.5))
        return []

    monkeypatch.setattr("vrf_fast.training.loop.validation_loss", lambda *_: next(losses))
    monkeypatch.setattr("vrf_fast.training.run.Run.train_epoch", scripted)
    train(VIDEOS, TrainingOptions(architecture=TINY, recipe="paper", epochs=6))
    assert rates == [5e-5] * 3 + [2.5e-5] * 2 + [1.25e-5]


def test_fine_tuning_carries_weights_by_name(vrf, folder, tmp_path):
    old, first, second = random_model(make_config(TINY, (1, 2))), tmp_path / "a", tmp_path / "b"
    old.save(first)
    command = "train", folder, "--from", first, "-o", second, "--map", "cup=mug", "--epochs", 1
    assert "leave out --heads" in vrf(*command, "--heads", 1)[2]
    assert vrf(*command, "--learning-rate", 1e-9)[0] == 0
    new = Forecaster.load(second).model
    assert (new.config.architecture, new.config.every) == (TINY, (1, 2))
    assert new.config.vocabulary.categories == ("hand", "mug")
    table = old.weights["embedder.category.weight"]
    assert_close(new.weights["embedder.category.weight"], np.stack([table[1], table.mean(0)]))
    assert_close(new.weights["token"], old.weights["token"][[0, 3, 4]])
    assert_close(new.weights["head.weight"], old.weights["head.weight"][[0, 3]])
    assert_close(new.weights["embedder.join.weight"], old.weights["embedder.join.weight"])
