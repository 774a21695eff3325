"""The frame embedder: one vector for a pair at a key frame, from it and the two before."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vrf_fast.config import Architecture
from vrf_fast.nn import geometry
from vrf_fast.nn.geometry import GEOMETRY_WIDTH, LINK_MOTION_WIDTH, NODE_MOTION_WIDTH, SCENE_WIDTH
from vrf_fast.nn.graph import Graph


class GraphConvolution(nn.Module):
    """Y[t] = relu(D^-1/2 A D^-1/2 X[t] Ws + X[t-1] Wt + b) on the star subject-predicate-object."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial = nn.Linear(width, width)
        self.temporal = nn.Linear(width, width, bias=False)

    def forward(self, now: Tensor, before: Tensor) -> Tensor:
        """Takes and gives (..., 3, width). With self loops, the degrees are 2, 3 and 2."""
        subject, predicate, object_ = now.unbind(-2)
        edge = 1 / math.sqrt(6)
        mixed = [
            subject / 2 + edge * predicate,
            predicate / 3 + edge * (subject + object_),
            object_ / 2 + edge * predicate,
        ]
        return F.relu(self.spatial(torch.stack(mixed, -2)) + self.temporal(before))


class Embedder(nn.Module):
    node_scale: Tensor
    link_scale: Tensor

    def __init__(self, shape: Architecture, categories: int) -> None:
        super().__init__()
        self.features, self.width = shape.features, shape.d_graph
        # Box features enter as asinh(scale * x): near linear for small values, tame for large ones.
        self.register_buffer("node_scale", torch.ones(NODE_MOTION_WIDTH))
        self.register_buffer("link_scale", torch.ones(LINK_MOTION_WIDTH + SCENE_WIDTH))
        self.graph = GraphConvolution(shape.d_graph)
        self.join = nn.Linear(3 * shape.d_graph, shape.d_model)
        if "visual" in self.features:
            self.visual = nn.Linear(shape.d_visual, shape.d_graph, bias=False)
        if "semantic" in self.features:
            self.category = nn.Embedding(categories, shape.d_semantic)
            self.node_semantic = nn.Linear(shape.d_semantic, shape.d_graph, bias=False)
            self.join_subject = nn.Linear(shape.d_semantic, shape.d_model, bias=False)
            self.join_object = nn.Linear(shape.d_semantic, shape.d_model, bias=False)
        if "geometry" in self.features:
            self.join_geometry = nn.Linear(GEOMETRY_WIDTH, shape.d_model, bias=False)
        if "motion" in self.features:
            self.node_motion = nn.Linear(NODE_MOTION_WIDTH, shape.d_graph, bias=False)
            self.link_motion = nn.Linear(LINK_MOTION_WIDTH, shape.d_graph, bias=False)
        if "scene" in self.features:
            self.link_scene = nn.Linear(SCENE_WIDTH, shape.d_graph, bias=False)

    def fit_scales(self, graph: Graph) -> None:
        """Brings each box feature's mean size on the training set to 2."""
        pairs = (self.node_scale, graph.node_motion), (self.link_scale, graph.link_features)
        for scale, features in pairs:
            scale.copy_(2 / features.abs().mean(0).clamp(min=1e-3))

    @torch.no_grad()
    def start_categories_from(self, vectors: Tensor) -> None:
        """Scaled to the size of the random start, which rows of NaN keep."""
        scaled = vectors / vectors.square().nanmean().sqrt().clamp(min=1e-12)
        self.category.weight.copy_(torch.where(vectors.isnan(), self.category.weight, scaled))

    def embed_links(self, graph: Graph, links: Tensor) -> Tensor:
        """(links, d_model). Each node and link that they read is projected once."""
        ends = graph.link_ends[links]
        nodes, node_at = torch.stack([ends, graph.node_previous[ends]]).unique(return_inverse=True)
        pairs, pair_at = torch.stack([links, graph.link_previous[links]]).unique(
            return_inverse=True
        )

        features = self._squash(graph.link_features[pairs], self.link_scale)
        node_input = self._node_input(
            graph.node_motion[nodes],
            graph.node_category[nodes],
            graph.vectors(graph.node_visual[nodes]),
        )
        link_input = self._link_input(features, graph.vectors(graph.link_visual[pairs]))
        inputs = torch.cat([node_input, link_input]) * (torch.cat([nodes, pairs]) >= 0)[:, None]
        stars = torch.stack([node_at[..., 0], pair_at + len(nodes), node_at[..., 1]], -1)
        now, before = F.embedding(stars, inputs)
        return self._embed(now, before, features[pair_at[0]], graph.node_category[ends])

    def embed_sequences(
        self,
        boxes: Tensor,
        present: Tensor,
        categories: Tensor,
        scene: Tensor | None = None,
        visual: Tensor | None = None,
    ) -> Tensor:
        """(n, length - 2, d_model) for n pairs, each through `length` key frames of its own.

        Args:
            boxes: (n, length, 2, 4), in frame diagonals.
            present: (n, length, 2).
            categories: (n, 2).
            scene: (n, length - 1, 4). The default is that of a lone pair.
            visual: (n, length, 3, d_visual): subject, union, object.
        """
        there = present[..., None].to(boxes.dtype)
        both = there[:, :, 0] * there[:, :, 1]
        now = geometry.geometry(boxes[:, :, 0], boxes[:, :, 1])
        motion = geometry.link_motion(now[:, 1:], now[:, :-1], both[:, :-1])
        scene = geometry.lone_scene(now[:, 1:]) if scene is None else scene
        features = self._squash(torch.cat([motion, scene], -1), self.link_scale)

        node_input = there[:, 1:] * self._node_input(
            geometry.node_motion(boxes[:, 1:], boxes[:, :-1], there[:, :-1]),
            categories[:, None],
            None if visual is None else visual[:, 1:, ::2],
        )
        link_input = self._link_input(features, None if visual is None else visual[:, 1:, 1])
        x = torch.stack([node_input[:, :, 0], link_input * both[:, 1:], node_input[:, :, 1]], -2)
        return self._embed(x[:, 1:], x[:, :-1], features[:, 1:], categories[:, None])

    @staticmethod
    def _squash(features: Tensor, scale: Tensor) -> Tensor:
        return torch.asinh(features * scale)

    def _node_input(self, motion: Tensor, category: Tensor, visual: Tensor | None) -> Tensor:
        terms = []
        if "visual" in self.features:
            terms.append(self.visual(visual))
        if "semantic" in self.features:
            terms.append(F.embedding(category, self.node_semantic(self.category.weight)))
        if "motion" in self.features:
            terms.append(self.node_motion(self._squash(motion, self.node_scale)))
        return self._total(terms, motion)

    def _link_input(self, features: Tensor, visual: Tensor | None) -> Tensor:
        terms = []
        if "visual" in self.features:
            terms.append(self.visual(visual))
        if "motion" in self.features:
            terms.append(self.link_motion(features[..., :LINK_MOTION_WIDTH]))
        if "scene" in self.features:
            terms.append(self.link_scene(features[..., LINK_MOTION_WIDTH:]))
        return self._total(terms, features)

    def _total(self, terms: list[Tensor], like: Tensor) -> Tensor:
        total = sum(terms[1:], terms[0]) if terms else like.new_zeros(())
        return total.expand(*like.shape[:-1], self.width)

    def _embed(self, now: Tensor, before: Tensor, features: Tensor, categories: Tensor) -> Tensor:
        x: Tensor = self.join(self.graph(now, before).flatten(-2))
        if "geometry" in self.features:
            x = x + self.join_geometry(features[..., :GEOMETRY_WIDTH])
        if "semantic" in self.features:
            subject = F.embedding(categories[..., 0], self.join_subject(self.category.weight))
            object_ = F.embedding(categories[..., 1], self.join_object(self.category.weight))
            x = x + (subject + object_)
        return x
