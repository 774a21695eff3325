"""The network in the two forms that the peers run."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.workloads import Inputs, windows_workload
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.nn.gct import GCT
from vrf_fast.nn.graph import describe
from vrf_fast.nn.operations import STOCK
from vrf_fast.tracks.scene import Scene


class Whole(nn.Module):
    """As a user would export it: one window a row."""

    def __init__(self, model: ModelFile) -> None:
        super().__init__()
        self.network = GCT.of(model)
        self.names = list(windows_workload(model.config, 1).rows)
        self.eval().requires_grad_(False)

    def forward(self, *tensors: Tensor) -> tuple[Tensor]:
        given = dict(zip(self.names, tensors, strict=True))
        return (self.network.probabilities(self.network.on_windows(**given), given["tokens"]),)


class Split(nn.Module):
    """One key frame of tracks that are all paired. It embeds only that frame, as a stream does."""

    def __init__(self, model: ModelFile, tracks: int) -> None:
        super().__init__()
        self.network, self.tracks = GCT.of(model), tracks
        pairs = list(itertools.permutations(range(tracks), 2))
        crops = list(itertools.combinations_with_replacement(range(tracks), 2))
        stars = torch.tensor([(s, tracks + link, o) for link, (s, o) in enumerate(pairs)])
        self.register_buffer("ends", torch.tensor(pairs))
        self.register_buffer("stars", stars)
        self.register_buffer("own", torch.tensor([crops.index((i, i)) for i in range(tracks)]))
        self.register_buffer("unions", torch.tensor([crops.index((min(p), max(p))) for p in pairs]))
        self.eval().requires_grad_(False)

    def forward(
        self,
        boxes: Tensor,
        categories: Tensor,
        tokens: Tensor,
        before: Tensor,
        frames: Tensor,
        visual: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Probabilities, and the next call's `before` and `frames`."""
        network, embedder = self.network, self.network.embedder
        motion, features = describe(boxes, self.ends, STOCK)
        features, seen = embedder.squash(features), embedder.project(visual)
        own, unions = (None, None) if seen is None else (seen[self.own], seen[self.unions])
        nodes = embedder.node_input(motion, categories, own)
        now = torch.cat([nodes, embedder.link_input(features, unions)])[self.stars]
        newest = embedder.join_up(embedder.graph(now, before), features, categories[self.ends])
        frames = torch.cat([frames[:, 1:], newest[:, None]], 1)
        logits = network(frames, torch.ones(frames.shape[:2], dtype=torch.bool), tokens)
        return network.probabilities(logits, tokens), now, frames

    def last_inputs(self, scene: Scene) -> Inputs:
        """Those of the scene's last key frame."""
        plan, shape, pairs = scene.plan(), scene.config.architecture, len(self.ends)
        boxes = plan.node_boxes.reshape(-1, self.tracks, 9)
        state = (
            torch.zeros(pairs, 3, shape.d_graph),
            torch.zeros(pairs, shape.history, shape.d_model),
        )
        for at in range(len(boxes)):
            inputs = {
                "boxes": boxes[at].copy(),
                "categories": scene.categories.astype(np.int64),
                "tokens": plan.window_tokens[at * pairs :][:pairs].astype(np.float32),
                "before": state[0].numpy(),
                "frames": state[1].numpy(),
            }
            if scene.visual:
                inputs["visual"] = scene.visual.vectors[scene.visual.frames == at]
            state = self(*map(torch.from_numpy, inputs.values()))[1:]
        return inputs
