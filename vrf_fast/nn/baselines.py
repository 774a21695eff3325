"""The networks that the paper compares GCT with. They get the same features and tokens."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vrf_fast.config import ModelConfig
from vrf_fast.nn.gct import GCT
from vrf_fast.nn.network import Network
from vrf_fast.nn.operations import STOCK, Operations, mix_star
from vrf_fast.nn.selection import Selection


class _WithoutGraph(Network):
    def embed_windows(self, chosen: Selection) -> Tensor:
        """Each node passes through the graph layer's weights alone, with no edges."""
        inputs, stars, *rest = self.embedder.stars(chosen)
        nodes = self.ops.take(F.relu(self.embedder.graph.spatial(inputs)), stars[0])
        return self.ops.take(self.embedder.join_up(nodes, *rest), chosen.rows.clamp(min=0))


class Transformer(_WithoutGraph, GCT):
    pass


class LSTM(_WithoutGraph):
    """Runs on past the last frame, for T steps."""

    cell: type[nn.LSTM | nn.GRU] = nn.LSTM

    def __init__(self, config: ModelConfig, ops: Operations = STOCK) -> None:
        super().__init__(config, ops)
        width = config.architecture.d_model
        self.recurrent = self.cell(width, width, num_layers=2, batch_first=True)

    def decode(self, frames: Tensor, present: Tensor, tokens: Tensor) -> Tensor:
        horizon = self.config.architecture.horizon
        x = F.pad(frames * present[..., None], (0, 0, 0, horizon)) + self.embed_tokens(tokens)
        states: Tensor = self.recurrent(x)[0]
        return states[:, -horizon - 1 :]


class GRU(LSTM):
    cell = nn.GRU


class STGCN(Network):
    """Residual blocks of a convolution over the star and a causal one over time (Yan et al. 2018).

    Their dilations double until step T reaches the whole history.
    """

    def __init__(self, config: ModelConfig, ops: Operations = STOCK) -> None:
        super().__init__(config, ops)
        shape = config.architecture
        width, blocks = shape.d_model, max((shape.history + shape.horizon).bit_length() - 1, 1)
        self.narrow = nn.Linear(shape.d_graph, width)
        self.blocks = nn.ModuleList(_Block(width, 2**i) for i in range(blocks))

    def embed_windows(self, chosen: Selection) -> Tensor:
        """(n, H, 3, d_model). The geometry and categories join the predicate's node."""
        inputs, stars, *rest = self.embedder.stars(chosen)
        subject, link, object_ = self.ops.take(self.narrow(inputs), stars[0]).unbind(1)
        nodes = torch.stack([subject, self.embedder.add_pair(link, *rest), object_], 1)
        frames = self.ops.take(nodes.flatten(1), chosen.rows.clamp(min=0))
        return frames.view(*chosen.rows.shape, 3, -1)

    def decode(self, frames: Tensor, present: Tensor, tokens: Tensor) -> Tensor:
        horizon = self.config.architecture.horizon
        x = F.pad(frames * present[..., None, None], (0, 0, 0, 0, 0, horizon))
        x = x + self.embed_tokens(tokens)[:, :, None]
        for block in self.blocks:
            x = block(x)
        return x[:, -horizon - 1 :].mean(2)


class _Block(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.norm = dilation, nn.LayerNorm(width)
        self.spatial, self.temporal = nn.Linear(width, width), nn.Linear(3 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        y = F.relu(self.spatial(mix_star(self.norm(x))))
        y = F.pad(y, (0, 0, 0, 0, 2 * self.dilation, 0))
        taps = [y.narrow(1, i * self.dilation, x.shape[1]) for i in range(3)]
        out: Tensor = x + self.temporal(torch.cat(taps, -1))
        return out


class LiteralGCT(GCT):
    """Eq. 2 as printed: every object node of a window is joined to every predicate node."""

    def embed_windows(self, chosen: Selection) -> Tensor:
        inputs, stars, features, categories = self.embedder.stars(chosen)
        layer, rows = self.embedder.graph.spatial, chosen.rows.clamp(min=0)
        nodes = self.ops.take(F.linear(inputs, layer.weight), stars[0][rows])
        convolved = F.relu(mix_window(nodes, chosen.rows >= 0) + layer.bias)
        return self.embedder.join_up(convolved, features[rows], categories[rows])


def mix_window(nodes: Tensor, present: Tensor) -> Tensor:
    """D^-1/2 A D^-1/2 X on (n, H, 3, width), with self loops, over the key frames present."""
    count = present.sum(1)[:, None, None]
    subject, link, object_ = (nodes * present[..., None, None]).unbind(2)
    of_box, of_link = count + 1, 2 * count + 1  # degrees
    edge = (of_box * of_link) ** -0.5
    links, boxes = edge * link.sum(1, True), edge * (subject + object_).sum(1, True)
    mixed = [subject / of_box + links, link / of_link + boxes, object_ / of_box + links]
    return torch.stack(mixed, 2)


NETWORKS: dict[str, type[Network]] = {
    "LSTM": LSTM,
    "GRU": GRU,
    "ST-GCN": STGCN,
    "Transformer": Transformer,
    "GCT, literal Eq. 2": LiteralGCT,
    "GCT": GCT,
}
