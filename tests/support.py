"""Random models and scenes."""

import itertools
from dataclasses import replace

import numpy as np
import torch

from vrf_fast import Relation, Tracks, VisualFeatures
from vrf_fast.config import PRESETS, ModelConfig, Vocabulary
from vrf_fast.engine.model_file import ModelFile, transitions_shape
from vrf_fast.nn.gct import GCT
from vrf_fast.nn.graph import Graph
from vrf_fast.nn.selection import select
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


@torch.no_grad()
def torch_forecast(model, tracks, rollout=False):
    scene = Scene(tracks, model.config, Names(model.config.vocabulary))
    plan, network = scene.plan(), GCT.of(model)
    if not len(plan.windows):
        return np.empty((0, model.config.architecture.horizon + 1, network.head.out_features))
    links, tokens = torch.from_numpy(plan.window_links), torch.from_numpy(plan.window_tokens)
    graph = Graph.of([plan])
    if scene.visual:
        rows = graph.rows_read_by(links)
        graph = replace(graph, visual=(rows, torch.from_numpy(scene.visual.read(rows.numpy()))))
    frames = network.embed_windows(select(graph, links[None])[0])
    return network.forecast(frames, links >= 0, tokens, rollout).numpy()


def keys(forecasts):
    columns = forecasts.frame, forecasts.subject_id, forecasts.object_id
    return list(zip(*(column.tolist() for column in columns), strict=True))


def assert_close(actual, expected, tolerance=1e-4):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)
