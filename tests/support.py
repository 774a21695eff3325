"""Random models and scenes."""

import dataclasses
import itertools

import numpy as np
import torch
from hypothesis import strategies as st
from msgspec.structs import replace

from vrf_fast import Relation, Tracks, VisualFeatures
from vrf_fast.config import FEATURES, PRESETS, Architecture, ModelConfig, Vocabulary
from vrf_fast.engine.model_file import ModelFile, transitions_shape
from vrf_fast.nn.gct import GCT
from vrf_fast.nn.graph import Graph
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene

CATEGORIES = ("cup", "hand", "head")
SIZE = (640, 480)


def make_config(architecture=PRESETS["compact"], every=(1, 3), **vocabulary):
    words = {
        "categories": CATEGORIES,
        "pairs": tuple(itertools.product(CATEGORIES, repeat=2)),
        "predicates": ("holding", "near", "touching"),
        "multi_label": False,
        "has_none": True,
    }
    return ModelConfig(
        architecture=architecture,
        vocabulary=Vocabulary(**words | vocabulary),
        every=every,
        backbone="noise" if "visual" in architecture.features else None,
    )


def random_model(config, seed=0):
    """No gain is 1 and no bias 0, so dropping either shows."""
    rng = np.random.default_rng(seed)
    weights = {}
    for name, weight in GCT(config).arrays().items():
        if name.endswith(("norm.weight", "scale")):
            values = rng.uniform(0.5, 1.5, weight.shape)
        elif name.endswith(".weight") and "category" not in name:
            values = rng.normal(0, weight.shape[1] ** -0.5, weight.shape)
        else:
            values = rng.normal(0, 0.5, weight.shape)
        if name == "head.weight":
            values /= 2  # saturated probabilities would hide errors
        weights[name] = values.astype(np.float32)
    transitions = np.ones(transitions_shape(config), np.float32)
    return ModelFile(config, weights, transitions, config.vocabulary.predicates)


def random_arguments(
    config, seed=0, *, tracks=4, frames=16, fps=3, presence=0.8, labelled=True, frame_step=1
):
    """For `Tracks`: boxes that wander, come and go, leave the frame, and at times have no area."""
    rng = np.random.default_rng(seed)
    ids = np.sort(rng.choice(10 * tracks, tracks, replace=False))
    steps = rng.normal(0, 15, (frames, tracks, 2))
    corner = rng.uniform(-50, 400, (tracks, 2)) + steps.cumsum(0)
    size = rng.uniform(40, 250, (frames, tracks, 2)) * (rng.random((frames, tracks, 2)) > 0.03)
    there = rng.random((frames, tracks)) < presence
    there[np.arange(frames) % frame_step > 0] = False
    there[0, 0] = True
    frame, track = np.nonzero(there)
    relations = [
        Relation(
            s,
            o,
            str(rng.choice(config.vocabulary.predicates)),
            *sorted(rng.integers(frames + 1, size=2)),
        )
        for s, o in itertools.permutations(ids.tolist(), 2)
        for _ in range(3 * labelled)
    ]
    visual = None
    if config.backbone:
        crops = list(itertools.combinations_with_replacement(np.unique(ids[track]), 2))
        visual = VisualFeatures(
            frames=np.arange(frames).repeat(len(crops)),
            ids=crops * frames,
            vectors=rng.normal(size=(frames * len(crops), config.architecture.d_visual)),
            backbone=config.backbone,
        )
    return {
        "frames": frame,
        "ids": ids[track],
        "categories": dict(zip(ids.tolist(), rng.choice(CATEGORIES, tracks).tolist(), strict=True)),
        "boxes": np.concatenate([corner, corner + size], -1)[there],
        "fps": fps,
        "frame_size": SIZE,
        "frame_count": frames,
        "frame_step": frame_step,
        "relations": [r for r in relations if {*r[:2]} <= {*ids[track]}],
        "visual": visual,
    }


def random_tracks(config, seed=0, **options):
    return Tracks(**random_arguments(config, seed, **options))


def resized(preset, **sizes):
    return replace(PRESETS[preset], **sizes)


@st.composite
def configs(draw):
    heads = draw(st.sampled_from([1, 2, 3, 4, 8, 16, 20, 32]))
    architecture = Architecture(
        features=tuple(sorted(draw(st.sets(st.sampled_from(FEATURES), min_size=1)))),
        d_graph=draw(st.integers(1, 40)),
        d_model=heads * draw(st.integers(-(-4 // heads), max(2, 40 // heads))),
        d_feed_forward=draw(st.integers(1, 80)),
        heads=heads,
        d_semantic=draw(st.integers(1, 9)),
        d_visual=draw(st.integers(1, 20)),
        encoder_layers=draw(st.integers(1, 3)),
        decoder_layers=draw(st.integers(1, 3)),
        history=draw(st.sampled_from([10, 1, 2, 3, 5, 7, 30])),
        horizon=draw(st.integers(1, 6)),
    )
    pairs = list(itertools.product(CATEGORIES, repeat=2))
    dropped = draw(st.sets(st.sampled_from(pairs), max_size=4))
    return make_config(
        architecture,
        pairs=tuple(pair for pair in pairs if pair not in dropped),
        predicates=tuple(f"p{i}" for i in range(draw(st.integers(1, 20)))),
        multi_label=draw(st.booleans()),
        has_none=draw(st.booleans()),
    )


@st.composite
def worlds(draw):
    """A model, and the arguments of tracks for it. At 2 frames a second, some slots are empty."""
    config, seed = draw(configs()), draw(st.integers(0, 1000))
    arguments = random_arguments(
        config,
        seed,
        tracks=draw(st.sampled_from([3, 2, 4])),
        frames=draw(st.sampled_from([14, 1, 4, 24])),
        fps=draw(st.sampled_from([3, 2, 7.5])),
        presence=draw(st.sampled_from([0.8, 1, 0.4])),
        labelled=draw(st.booleans()),
        frame_step=draw(st.sampled_from([1, 1, 2])),
    )
    return random_model(config, seed), arguments


@torch.no_grad()
def torch_forecast(model, tracks):
    scene = Scene(tracks, model.config, Names(model.config.vocabulary))
    plan, network = scene.plan(), GCT.of(model)
    if not len(plan.windows):
        return np.empty((0, model.config.architecture.horizon + 1, network.head.out_features))
    links, tokens = torch.from_numpy(plan.window_links), torch.from_numpy(plan.window_tokens)
    graph = Graph.of([plan])
    if scene.visual:
        rows = graph.rows_read_by(links)
        graph = dataclasses.replace(
            graph, visual=(rows, torch.from_numpy(scene.visual.read(rows.numpy())))
        )
    logits = network(network.embed_windows(graph, links), links >= 0, tokens)
    return network.probabilities(logits, tokens).numpy()


def keys(forecasts):
    columns = forecasts.frame, forecasts.subject_id, forecasts.object_id
    return list(zip(*(column.tolist() for column in columns), strict=True))


def assert_close(actual, expected, tolerance=1e-4):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)
