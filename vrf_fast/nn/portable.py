"""The network as modules of plain tensors, for other runtimes. docs/export.md describes them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vrf_fast.engine.model_file import ModelFile
from vrf_fast.nn.gct import GCT
from vrf_fast.nn.graph import describe
from vrf_fast.nn.operations import STOCK, mix_star

Shape = tuple[str | int, ...]
"""A size that can vary has a name."""


class Portable(nn.Module):
    """Attributes:
    inputs: The arguments of `forward`, in order, less those that the model has no use for.
    """

    inputs: dict[str, tuple[torch.dtype, Shape]]
    outputs: tuple[str, ...] = ("probabilities",)

    def __init__(self, model: ModelFile) -> None:
        super().__init__()
        self.network, self.shape = GCT.of(model), model.config.architecture
        self.token_width = len(model.config.vocabulary.predicates) + 1
        self.eval().requires_grad_(False)


class Whole(Portable):
    """One window a row."""

    def __init__(self, model: ModelFile) -> None:
        super().__init__(model)
        history = self.shape.history
        self.inputs = {
            "boxes": (torch.float32, ("windows", history + 2, 2, 4)),
            "present": (torch.bool, ("windows", history + 2, 2)),
            "categories": (torch.int64, ("windows", 2)),
            "tokens": (torch.float32, ("windows", history, self.token_width)),
        }
        if "scene" in self.shape.features:
            self.inputs["scene"] = torch.float32, ("windows", history + 1, 4)
        if "visual" in self.shape.features:
            self.inputs["visual"] = torch.float32, ("windows", history + 2, 3, self.shape.d_visual)

    def forward(self, *tensors: Tensor) -> tuple[Tensor]:
        given = dict(zip(self.inputs, tensors, strict=True))
        return (self.network.probabilities(self.network.on_windows(**given), given["tokens"]),)


class FrameEmbedder(Portable):
    """Any number of key frames. Each node and link is multiplied once, for all its pairs."""

    outputs = "frames", "carry"

    def __init__(self, model: ModelFile) -> None:
        super().__init__(model)
        self.inputs = {
            "boxes": (torch.float32, ("nodes", 9)),
            "categories": (torch.int64, ("nodes",)),
            "ends": (torch.int64, ("links", 2)),
            "earlier": (torch.float32, ("carried", self.shape.d_graph)),
            "node_previous": (torch.int64, ("nodes",)),
            "link_previous": (torch.int64, ("links",)),
        }
        if "visual" in self.shape.features:
            self.inputs |= {
                "node_visual": (torch.float32, ("nodes", self.shape.d_visual)),
                "union_visual": (torch.float32, ("unions", self.shape.d_visual)),
                "link_union": (torch.int64, ("links",)),
            }

    def forward(self, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        boxes, categories, ends, earlier, node_previous, link_previous, *visual = tensors
        embedder, layer = self.network.embedder, self.network.embedder.graph
        motion, features = describe(boxes, ends, STOCK)
        features, own, union = embedder.squash(features), None, None
        if visual:
            own, union = embedder.visual(visual[0]), embedder.visual(visual[1])[visual[2]]
        nodes, links = (
            embedder.node_input(motion, categories, own),
            embedder.link_input(features, union),
        )
        inputs = torch.cat([nodes, links])
        spatial, carry = F.linear(inputs, layer.spatial.weight), layer.temporal(inputs)

        def stars(of_nodes: Tensor, of_links: Tensor) -> Tensor:
            return torch.stack([of_nodes[ends[:, 0]], of_links, of_nodes[ends[:, 1]]], 1)

        now = stars(spatial[: boxes.shape[0]], spatial[boxes.shape[0] :])
        before = F.pad(torch.cat([earlier, carry]), (0, 0, 1, 0))[
            stars(node_previous, link_previous) + 1
        ]
        convolved = F.relu(mix_star(now) + before + layer.spatial.bias)
        return embedder.join_up(convolved, features, categories[ends]), carry


class WindowForecaster(Portable):
    def __init__(self, model: ModelFile) -> None:
        super().__init__(model)
        history = self.shape.history
        self.inputs = {
            "frames": (torch.float32, ("windows", history, self.shape.d_model)),
            "present": (torch.bool, ("windows", history)),
            "tokens": (torch.float32, ("windows", history, self.token_width)),
        }

    def forward(self, *tensors: Tensor) -> tuple[Tensor]:
        frames, present, tokens = tensors
        return (self.network.forecast(frames, present, tokens),)


PORTABLES: dict[str, type[Portable]] = {
    "whole": Whole,
    "embedder": FrameEmbedder,
    "forecaster": WindowForecaster,
}
