"""Runs plan after plan through the network, in tensors whose shapes a CUDA graph can fix."""

import torch
from torch import Tensor

from vrf_fast.engine.gpu.staging import Layout, PlanTensors
from vrf_fast.nn.gct import GCT
from vrf_fast.nn.graph import describe
from vrf_fast.tracks.scene import Plan

_FIRST_CAPACITY = 2**12
_MOST_WINDOWS = 2**13
_MOST_ACTIVATIONS = 2**27


class PlanRunner:
    """What later plans read stays in two rings, at its serial modulo their capacity.

    Attributes:
        inputs: The graph convolution's. Nodes have the even rows and links the odd.
        frames: Each link's frame embedding.
        most_windows: The size of plan to ask for. A crowded key frame can make one larger.
    """

    def __init__(self, network: GCT) -> None:
        self.network, shape = network, network.config.architecture
        self.inputs = network.token.new_zeros(2 * _FIRST_CAPACITY, shape.d_graph)
        self.frames = network.token.new_zeros(_FIRST_CAPACITY, shape.d_model)
        widest = max(3 * shape.d_model, shape.d_feed_forward, 2 * shape.d_graph)
        fit = _MOST_ACTIVATIONS // (widest * (shape.history + shape.horizon))
        self.most_windows = min(max(fit, 1), _MOST_WINDOWS)

    def lacks_room(self, plan: Plan, layout: Layout) -> bool:
        nodes = plan.first_node + layout.nodes - plan.oldest_node
        links = plan.first_link + layout.links - plan.oldest_window_link
        return max(nodes, links) > len(self.frames)

    def make_room(self, plan: Plan, layout: Layout) -> None:
        """In a ring repeated, every serial is still where it belongs."""
        while self.lacks_room(plan, layout):
            self.inputs, self.frames = self.inputs.repeat(2, 1), self.frames.repeat(2, 1)

    def run(self, plan: PlanTensors, visual: Tensor | None, rollout: bool = False) -> Tensor:
        """Probabilities: (windows, T + 1, outputs)."""
        network, embedder, take = self.network, self.network.embedder, self.network.ops.take
        motion, features = describe(plan.node_boxes, plan.link_ends, network.ops)
        features, projected = embedder.squash(features), embedder.project(visual)
        own, union = (
            None if projected is None else take(projected, rows)
            for rows in (plan.node_visual, plan.link_visual)
        )
        self.inputs[plan.node_inputs[0]] = embedder.node_input(motion, plan.node_category, own)
        self.inputs[plan.link_inputs[0]] = embedder.link_input(features, union)
        ends = plan.node_inputs[:, plan.link_ends]
        stars = torch.stack([ends[..., 0], plan.link_inputs, ends[..., 1]], -1)
        self.frames[plan.link_inputs[0] >> 1] = embedder.embed_stars(
            self.inputs, stars, features, plan.node_category[plan.link_ends]
        )

        parts, count = [], -(-len(plan.window_links) // (2 * self.most_windows))
        for links, tokens in zip(
            plan.window_links.chunk(count), plan.window_tokens.chunk(count), strict=True
        ):
            frames = take(self.frames, links & (len(self.frames) - 1))
            parts.append(network.forecast(frames, links >= 0, tokens, rollout))
        return torch.cat(parts) if count > 1 else parts[0]
