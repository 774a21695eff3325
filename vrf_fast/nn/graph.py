"""A plan's nodes and links as tensors: the input of the frame embedder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrf_fast.nn import geometry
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

    def vectors(self, rows: Tensor) -> Tensor | None:
        """A row that is not in memory, such as an absent node's, gets another's."""
        if self.visual is None:
            return None
        held, vectors = self.visual
        return vectors[torch.searchsorted(held, rows).clamp(max=len(held) - 1)].float()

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

        box, before, has_before = (
            torch.from_numpy(np.concatenate([plan.nodes["boxes"][field] for plan in plans]))
            for field in ("now", "before", "has_before")
        )
        has_before = has_before[:, None]
        subject, object_ = links("subject", node_counts), links("object", node_counts)
        now = geometry.geometry(box[subject], box[object_])
        motion = geometry.link_motion(
            now,
            geometry.geometry(before[subject], before[object_]),
            has_before[subject] * has_before[object_],
        )
        unions = [plan.unions["visual"][plan.links["union_box"]] for plan in plans]
        return Graph(
            node_motion=geometry.node_motion(box, before, has_before),
            node_category=nodes("category", [0] * len(plans)),
            node_previous=nodes("previous", node_counts),
            node_visual=nodes("visual", row_counts),
            link_features=torch.cat([motion, geometry.scene(now, subject, object_, len(box))], -1),
            link_ends=torch.stack([subject, object_], -1),
            link_previous=links("previous", link_counts),
            link_visual=end_to_end(unions, row_counts),
        )


def end_to_end(indices: Sequence[NDArray[Any]], counts: Sequence[int]) -> Tensor:
    """Joins indices into separate tables of `counts` rows as indices into those tables joined."""
    starts = np.cumsum([0, *counts[:-1]])
    shifted = [np.where(i < 0, -1, i + start) for i, start in zip(indices, starts, strict=True)]
    return torch.from_numpy(np.concatenate(shifted, dtype=np.int64))
