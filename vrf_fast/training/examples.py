"""Windows with their targets, and the batches drawn from them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vrf_fast.datasets.targets import future_links, window_targets
from vrf_fast.nn.graph import Graph, end_to_end
from vrf_fast.tracks.scene import Scene
from vrf_fast.training.loads import STRETCH, Loads

# A pair's consecutive windows go into a batch together, and share their frame embeddings.
RUN = 4


@dataclass(frozen=True)
class Batch:
    graph: Graph
    links: Tensor
    """(n, H)"""
    tokens: Tensor
    """(n, H + T, P + 1): the truth, none of it hidden yet."""
    future_links: Tensor
    """(n, T + 1)"""


class Examples:
    """The windows of some scenes that have a label at any step, by pair and then by time."""

    def __init__(self, scenes: Sequence[Scene], memory_bytes: float = math.inf) -> None:
        plans = [scene.plan() for scene in scenes]
        sources = [scene.visual for scene in scenes if scene.visual]
        self.graph = Graph.of(plans, [len(source.frames) for source in sources])
        links, tokens, stretches = [], [], []
        for video, (scene, plan) in enumerate(zip(scenes, plans, strict=True)):
            targets = window_targets(scene, plan)
            order = np.lexsort((plan.windows["object"], plan.windows["subject"]))
            order = order[targets[order].any((1, 2))]
            links.append(np.concatenate([plan.window_links, future_links(scene, plan)], 1)[order])
            tokens.append(np.concatenate([plan.window_tokens[order], targets[order, 1:]], 1))
            stretches.append(np.int64(video << 32) + plan.windows["key_frame"][order] // STRETCH)
        history = scenes[0].config.architecture.history
        joined = end_to_end(links, [len(plan.links) for plan in plans])
        self._links, self._future_links = joined[:, :history], joined[:, history:]
        self._tokens = torch.from_numpy(np.concatenate(tokens))
        self._loads = None
        if sources and len(self):
            self._loads = Loads(
                self.graph, self._links, np.concatenate(stretches), sources, memory_bytes
            )

    def __len__(self) -> int:
        return len(self._links)

    def batches(self, size: int, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        """Every window once; shuffled if `rng` is given."""
        if not len(self):
            return
        loads = self._loads.epoch(rng) if self._loads else [(self.graph, np.arange(len(self)))]
        for graph, windows in loads:
            order = np.arange(len(windows))
            if rng:
                run = (order + rng.integers(RUN)) // RUN
                order = np.argsort(rng.permutation(run[-1] + 1)[run], kind="stable")
            for at in torch.from_numpy(windows[order]).tensor_split(-(-len(order) // size)):
                yield Batch(graph, self._links[at], self._tokens[at], self._future_links[at])
