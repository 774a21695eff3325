"""A plan's nodes and links as tensors: the input of the frame embedder."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrf_fast.nn import geometry
from vrf_fast.nn.operations import STOCK, Operations
from vrf_fast.tracks.scene import Plan


@dataclass(frozen=True)
class Graph:
    """A node is a track's box at a key frame; a link is a pair with both. -1 means absent."""

    node_motion: Tensor
    node_category: Tensor
    node_previous: Tensor
    node_visual: Tensor
    link_features: Tensor
    """Motion, then scene."""
    link_ends: Tensor
    """(links, 2): the subject's and the object's nodes."""
    link_previous: Tensor
    link_visual: Tensor
    visual: tuple[Tensor, Tensor] | None = None
    """Those of the rows named above that are in memory, rising, and their vectors."""

    def vectors(self, rows: Tensor) -> Tensor:
        """A row that is not in memory, such as an absent node's, gets another's."""
        if self.visual is None:
            return self.link_features.new_empty(*rows.shape, 0)
        held, vectors = self.visual
        return vectors[torch.searchsorted(held, rows).clamp(max=len(held) - 1)]

    def to(self, device: torch.device) -> "Graph":
        """All but `visual`."""
        names = [field.name for field in fields(self) if field.name != "visual"]
        return replace(self, **{name: getattr(self, name).to(device) for name in names})

    def rows_read_by(self, links: Tensor) -> Tensor:
        """The visual rows that these links' embeddings depend on, rising."""
        links = links[links >= 0].unique()
        nodes = self.link_ends[links].flatten()
        nodes = torch.cat([nodes, self.node_previous[nodes]])
        links = torch.cat([links, self.link_previous[links]])
        rows: Tensor = torch.cat(
            [self.node_visual[nodes[nodes >= 0]], self.link_visual[links[links >= 0]]]
        ).unique()
        return rows

    @staticmethod
    def of(plans: Sequence[Plan], row_counts: Sequence[int] = ()) -> "Graph":
        """Lays several videos' plans end to end, and their `row_counts` rows of visual features."""
        row_counts = list(row_counts) or [0] * len(plans)
        node_counts = [len(plan.nodes) for plan in plans]
        link_counts = [len(plan.links) for plan in plans]

        def links(field: str, counts: list[int]) -> Tensor:
            return end_to_end([plan.links[field] for plan in plans], counts)

        def nodes(field: str, counts: list[int]) -> Tensor:
            return end_to_end([plan.nodes[field] for plan in plans], counts)

        boxes = np.concatenate([plan.node_boxes for plan in plans])
        ends = torch.stack([links("subject", node_counts), links("object", node_counts)], -1)
        node_motion, link_features = describe(torch.from_numpy(boxes), ends, STOCK)
        unions = [plan.unions["visual"][plan.links["union_box"]] for plan in plans]
        return Graph(
            node_motion=node_motion,
            node_category=nodes("category", [0] * len(plans)),
            node_previous=nodes("previous", node_counts),
            node_visual=nodes("visual", row_counts),
            link_features=link_features,
            link_ends=ends,
            link_previous=links("previous", link_counts),
            link_visual=end_to_end(unions, row_counts),
        )


def describe(boxes: Tensor, ends: Tensor, ops: Operations) -> tuple[Tensor, Tensor]:
    """A `Graph`'s `node_motion` and `link_features`."""
    nodes, links = ops.motion(boxes, ends)
    scene = geometry.scene(links[:, : geometry.GEOMETRY_WIDTH], ends, boxes.shape[0])
    return nodes, torch.cat([links, scene], -1)


def end_to_end(indices: Sequence[NDArray[Any]], counts: Sequence[int]) -> Tensor:
    """Joins indices into separate tables of `counts` rows as indices into those tables joined."""
    starts = np.cumsum([0, *counts[:-1]])
    shifted = [np.where(i < 0, -1, i + start) for i, start in zip(indices, starts, strict=True)]
    return torch.from_numpy(np.concatenate(shifted, dtype=np.int64))
