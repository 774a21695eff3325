"""Windows with their targets, and the batches drawn from them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vrf_fast.datasets.targets import future_links, window_targets
from vrf_fast.nn.geometry import GEOMETRY_WIDTH
from vrf_fast.nn.graph import Graph, end_to_end
from vrf_fast.nn.selection import Selection, select
from vrf_fast.tracks.scene import Scene
from vrf_fast.training.loads import STRETCH, Loads

# A pair's consecutive windows go into a batch together, and share their frame embeddings.
RUN = 4
# On a GPU: the windows whose batches are prepared together, and what their tables are padded to.
_GROUP, _MULTIPLE = 2**13, 256
_IOU, _APPROACH = GEOMETRY_WIDTH - 2, 2 * GEOMETRY_WIDTH - 1  # columns of a link's features
_IDLE, _IDLE_KEPT, _WORTH_THINNING = 0.015, 0.25, 4096  # frame diagonals; a share; windows
CPU = torch.device("cpu")


class Batch(NamedTuple):
    selection: Selection
    tokens: Tensor
    """(n, H + T, P + 1): the truth, none of it hidden yet."""
    change: Tensor
    """(n, T + 1, 14): how the pair's geometry will have changed."""
    seen: Tensor
    """(n, T + 1): where that is known."""
    window: Tensor
    """(n,): its place among all the scenes' windows."""
    weight: Tensor
    """(n,): how many windows it stands for."""
    backwards: Tensor
    """(n,): whether its video is played backwards."""


class Examples:
    """The windows of some scenes that have a label at any step, by pair and then by time."""

    def __init__(
        self,
        scenes: Sequence[Scene],
        memory_bytes: float = math.inf,
        backwards: Sequence[bool] = (),
    ) -> None:
        plans = [scene.plan() for scene in scenes]
        sources = [scene.visual for scene in scenes if scene.visual]
        self.graph = Graph.of(plans, [len(source.frames) for source in sources])
        links, tokens, stretches, orders = [], [], [], []
        for video, (scene, plan) in enumerate(zip(scenes, plans, strict=True)):
            targets = window_targets(scene, plan)
            order = np.lexsort((plan.windows["object"], plan.windows["subject"]))
            order = order[targets[order].any((1, 2))]
            links.append(np.concatenate([plan.window_links, future_links(scene, plan)], 1)[order])
            tokens.append(np.concatenate([plan.window_tokens[order], targets[order, 1:]], 1))
            orders.append(order)
            stretches.append(np.int64(video << 32) + plan.windows["key_frame"][order] // STRETCH)
        self._history = scenes[0].config.architecture.history
        self._links = end_to_end(links, [len(plan.links) for plan in plans])
        self._tokens = torch.from_numpy(np.concatenate(tokens))
        window_counts = [len(plan.windows) for plan in plans]
        self._windows, self.window_count = end_to_end(orders, window_counts), sum(window_counts)
        self._weights = torch.ones(len(self))
        flags = np.array(backwards or [False] * len(scenes))
        self._backwards = torch.from_numpy(flags.repeat([*map(len, orders)]))
        self._loads = None
        if sources and len(self):
            past = self._links[:, : self._history]
            self._loads = Loads(self.graph, past, np.concatenate(stretches), sources, memory_bytes)

    def __len__(self) -> int:
        return len(self._links)

    def thin(self, rng: np.random.Generator) -> None:
        """Most windows are of two things that stay apart and idle. A few can stand for the rest."""
        if len(self) < _WORTH_THINNING:
            return
        features, now = self.graph.link_features, self._history
        recent, ahead = self._links[:, max(now - 2, 0) : now], self._links[:, max(now - 3, 0) :]
        known = self._tokens.amax(2, keepdim=True)
        busy = (self._tokens != known * self._tokens.amax(1, keepdim=True)).flatten(1).any(1)
        busy |= ((features[ahead, _IOU] > 0) & (ahead >= 0)).any(1)
        busy |= ((features[recent, _APPROACH].abs() > _IDLE) & (recent >= 0)).any(1)
        drawn = rng.random(len(self) // RUN + 1).repeat(RUN)[: len(self)] < _IDLE_KEPT
        self._weights, kept = torch.where(busy, 1, 1 / _IDLE_KEPT), busy | torch.from_numpy(drawn)
        self._links, self._tokens, self._windows, self._weights, self._backwards = (
            table[kept] for table in self._tables
        )

    @property
    def _tables(self) -> tuple[Tensor, ...]:
        return self._links, self._tokens, self._windows, self._weights, self._backwards

    def batches(
        self, size: int, rng: np.random.Generator | None = None, device: torch.device = CPU
    ) -> Iterator[tuple[Batch, int]]:
        """Every window once, shuffled if `rng` is given, and how many each batch holds.

        On a GPU each is padded to `size`, with windows that have nothing to learn from.
        """
        if not len(self):
            return
        tables = [each.to(device) for each in self._tables]
        placed = self.graph.to(device)
        loads = self._loads.epoch(rng) if self._loads else [(self.graph, np.arange(len(self)))]
        for load, windows in loads:
            order = np.arange(len(windows))
            if rng:
                run = (order + rng.integers(RUN)) // RUN
                order = np.argsort(rng.permutation(run[-1] + 1)[run], kind="stable")
            parts = np.array_split(windows[order], -(-len(order) // size))
            visual = load.visual and (load.visual[0].to(device), load.visual[1].to(device))
            graph = replace(placed, visual=visual)
            group = 1 if device == CPU else max(_GROUP // size, 1)
            for begin in range(0, len(parts), group):
                counts = [len(part) for part in parts[begin : begin + group]]
                at = np.full(
                    (len(counts), counts[0] if device == CPU else min(size, len(self))), -1
                )
                for row, part in zip(at, parts[begin:], strict=False):
                    row[: len(part)] = part
                batches = self._gather(graph, torch.from_numpy(at).to(device), *tables)
                yield from zip(batches, counts, strict=True)

    def _gather(
        self, graph: Graph, at: Tensor, links: Tensor, tokens: Tensor, *others: Tensor
    ) -> list[Batch]:
        """A batch for each row of `at`, where -1 is padding."""
        real = at >= 0
        at = torch.where(real, at, at[:, :1])
        past, future = links[at].tensor_split([self._history], -1)
        geometry = graph.link_features[future, :GEOMETRY_WIDTH]
        columns = (
            select(graph, past, _MULTIPLE if at.is_cuda else 1),
            tokens[at] * real[..., None, None],
            geometry - geometry[:, :, :1],
            (future >= 0) & (future[..., :1] >= 0) & real[..., None],
            *(table[at] for table in others),
        )
        return [Batch(*batch) for batch in zip(*columns, strict=True)]
