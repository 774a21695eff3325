"""Noise on a batch's inputs, so that a network cannot know a training video by heart."""

import torch
from torch import Tensor

from vrf_fast.nn.network import Network
from vrf_fast.nn.selection import Selection

BLUR = 0.4  # of a box feature, once it is squashed
SWAPPED = 0.3  # of the categories that are only ever objects, for one another


class Noise:
    def __init__(self, network: Network, seed: int) -> None:
        self._embedder, device = network.embedder, network.token.device
        self._generator = torch.Generator(device).manual_seed(seed)
        pairs = torch.from_numpy(network.config.vocabulary.pair_matrix())
        self._categories = torch.arange(len(pairs), device=device)
        self._passive = (~pairs.any(1)).nonzero()[:, 0].to(device)

    def __call__(self, chosen: Selection) -> Selection:
        passive = self._passive
        lots = torch.rand(2, len(passive), generator=self._generator, device=passive.device)
        swapped = torch.where(lots[0] < SWAPPED, passive[(lots[1] * len(passive)).long()], passive)
        return chosen._replace(
            node_category=self._categories.scatter(0, passive, swapped)[chosen.node_category],
            node_motion=self._blur(chosen.node_motion, self._embedder.node_scale),
            link_features=self._blur(chosen.link_features, self._embedder.link_scale),
        )

    def _blur(self, x: Tensor, scale: Tensor) -> Tensor:
        """sinh(asinh(scale x) + noise) / scale, expanded: on a CPU those two are not vectorised."""
        noise = BLUR * torch.randn(x.shape, generator=self._generator, device=x.device)
        up, down = noise.exp(), (-noise).exp()
        return (x * (up + down) + (x * x + scale**-2).sqrt() * (up - down)) / 2
