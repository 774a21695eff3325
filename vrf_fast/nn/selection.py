"""Picks out of a graph what some windows read, so that each node and link is worked on once."""

from typing import NamedTuple

import torch
from torch import Tensor

from vrf_fast.nn.graph import Graph


class Selection(NamedTuple):
    node_motion: Tensor
    node_category: Tensor
    node_visual: Tensor
    link_features: Tensor
    link_visual: Tensor
    stars: Tensor
    """(2, m, 3) for the m links to embed, as positions in the nodes followed by the links."""
    rows: Tensor
    """(n, H): each window's positions among those m, or -1."""


def select(graph: Graph, window_links: Tensor, multiple: int = 1) -> list[Selection]:
    """A selection for each batch of `window_links`, (batches, n, H).

    They have one shape, padded to a `multiple`, so a GPU can replay a step and is waited for once.
    """
    present = window_links >= 0
    filler = window_links.amax((1, 2), keepdim=True)
    links, rows = _distinct(torch.where(present, window_links, filler), multiple)
    ends = graph.link_ends[links]
    node_names = torch.stack([ends, graph.node_previous[ends]], 1)
    link_names = torch.stack([links, graph.link_previous[links]], 1)
    nodes, node_at = _distinct(node_names, multiple)
    links, link_at = _distinct(link_names, multiple)
    node_at = node_at.masked_fill(node_names < 0, -1)
    link_at = (link_at + nodes.shape[1]).masked_fill(link_names < 0, -1)
    columns = (
        graph.node_motion[nodes],
        graph.node_category[nodes],
        graph.vectors(graph.node_visual[nodes]),
        graph.link_features[links],
        graph.vectors(graph.link_visual[links]),
        torch.stack([node_at[..., 0], link_at, node_at[..., 1]], -1),
        rows.masked_fill(~present, -1),
    )
    return [Selection(*batch) for batch in zip(*columns, strict=True)]


def _distinct(values: Tensor, multiple: int) -> tuple[Tensor, Tensor]:
    """`unique` with its inverse, for each batch. The highest value pads the rest."""
    ordered, order = values.flatten(1).sort()
    rank = (ordered.diff(prepend=ordered[:, :1]) > 0).cumsum(1)
    count = (int(rank.max()) // multiple + 1) * multiple
    distinct = ordered[:, -1:].repeat(1, count).scatter_(1, rank, ordered)
    return distinct, torch.empty_like(rank).scatter_(1, order, rank).view(values.shape)
