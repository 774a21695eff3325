"""The frame embedder: one vector for a pair at a key frame, from it and the two before."""

import torch
from torch import Tensor, nn

from vrf_fast.config import Architecture
from vrf_fast.nn import geometry
from vrf_fast.nn.geometry import GEOMETRY_WIDTH, LINK_MOTION_WIDTH, NODE_MOTION_WIDTH, SCENE_WIDTH
from vrf_fast.nn.graph import Graph
from vrf_fast.nn.operations import GraphConvolution, Operations
from vrf_fast.nn.selection import Selection


class Embedder(nn.Module):
    node_scale: Tensor
    link_scale: Tensor

    def __init__(self, shape: Architecture, categories: int, ops: Operations) -> None:
        super().__init__()
        self.features, self.width, self.ops = shape.features, shape.d_graph, ops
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

    def stars(self, chosen: Selection) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The arguments of `embed_stars`."""
        features, now = self.squash(chosen.link_features), chosen.stars[0]
        own = self.project(chosen.node_visual)
        nodes = self.node_input(chosen.node_motion, chosen.node_category, own)
        links = self.link_input(features, self.project(chosen.link_visual))
        return (
            torch.cat([nodes, links]),
            chosen.stars,
            features[now[:, 1] - len(nodes)],
            chosen.node_category[now[:, ::2]],
        )

    def embed_stars(
        self, inputs: Tensor, stars: Tensor, features: Tensor, categories: Tensor
    ) -> Tensor:
        """(m, d_model), for the `stars` of `Operations.graph_convolution`."""
        convolved = self.ops.graph_convolution(inputs, stars, self.graph)
        return self.join_up(convolved, features, categories)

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
        features = self.squash(torch.cat([motion, scene], -1))

        own, union = (None, None) if visual is None else (visual[:, 1:, ::2], visual[:, 1:, 1])
        node_input = there[:, 1:] * self.node_input(
            geometry.node_motion(boxes[:, 1:], boxes[:, :-1], there[:, :-1]),
            categories[:, None],
            self.project(own),
        )
        link_input = self.link_input(features, self.project(union))
        x = torch.stack([node_input[:, :, 0], link_input * both[:, 1:], node_input[:, :, 1]], -2)
        return self.join_up(self.graph(x[:, 1:], x[:, :-1]), features[:, 1:], categories[:, None])

    def squash(self, link_features: Tensor) -> Tensor:
        return torch.asinh(link_features * self.link_scale)

    def project(self, visual: Tensor | None) -> Tensor | None:
        if visual is None or "visual" not in self.features:
            return None
        return self.ops.linear(visual.float(), self.visual.weight)

    def node_input(self, motion: Tensor, category: Tensor, projected: Tensor | None) -> Tensor:
        x = projected
        if "semantic" in self.features:
            word = self._word(category, self.node_semantic)
            x = word if x is None else x + word
        if "motion" in self.features:
            squashed = torch.asinh(motion * self.node_scale)
            x = self.ops.linear(squashed, self.node_motion.weight, residual=x)
        return self._or_zeros(x, motion)

    def link_input(self, features: Tensor, projected: Tensor | None) -> Tensor:
        x, (motion, scene) = projected, features.split([LINK_MOTION_WIDTH, SCENE_WIDTH], -1)
        if "motion" in self.features:
            x = self.ops.linear(motion, self.link_motion.weight, residual=x)
        if "scene" in self.features:
            x = self.ops.linear(scene, self.link_scene.weight, residual=x)
        return self._or_zeros(x, features)

    def _or_zeros(self, x: Tensor | None, like: Tensor) -> Tensor:
        return (like.new_zeros(()) if x is None else x).expand(*like.shape[:-1], self.width)

    def _word(self, category: Tensor, layer: nn.Linear) -> Tensor:
        return self.ops.take(self.ops.linear(self.category.weight, layer.weight), category)

    def join_up(self, convolved: Tensor, features: Tensor, categories: Tensor) -> Tensor:
        x = self.ops.linear(convolved.flatten(-2), self.join.weight, self.join.bias)
        return self.add_pair(x, features, categories)

    def add_pair(self, x: Tensor, features: Tensor, categories: Tensor) -> Tensor:
        """Adds the projections of the geometry and the categories."""
        if "geometry" in self.features:
            x = self.ops.linear(
                features[..., :GEOMETRY_WIDTH], self.join_geometry.weight, residual=x
            )
        if "semantic" in self.features:
            subject = self._word(categories[..., 0], self.join_subject)
            x = x + (subject + self._word(categories[..., 1], self.join_object))
        return x
