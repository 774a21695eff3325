"""What GCT and its baselines share: their inputs, their head, and how logits become forecasts."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from vrf_fast.config import ModelConfig
from vrf_fast.nn.embedder import Embedder
from vrf_fast.nn.operations import STOCK, Operations
from vrf_fast.nn.selection import Selection


class Network(nn.Module):
    """A *token* is a flag for each predicate and a last one for `none`; no flag means unknown."""

    def __init__(self, config: ModelConfig, ops: Operations = STOCK) -> None:
        super().__init__()
        self.config, self.ops = config, ops
        shape, words = config.architecture, config.vocabulary
        length = shape.history + shape.horizon
        self.embedder = Embedder(shape, len(words.categories), ops)
        self.token = nn.Parameter(torch.randn(len(words.predicates) + 2, shape.d_model) / 2)
        self.decoder_position = nn.Parameter(torch.randn(length, shape.d_model) / 2)
        self.head = nn.Linear(shape.d_model, len(words.outputs))
        if words.multi_label:
            # A narrow state cannot carry many labels at once, so they also go round it.
            rarity = math.log(len(words.outputs))
            self.persistence = nn.Parameter(
                torch.full((shape.horizon + 1, len(words.outputs)), rarity + 3)
            )
            nn.init.constant_(self.head.bias, -rarity)

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        return {
            name: tensor.float().cpu().numpy().copy() for name, tensor in self.state_dict().items()
        }

    def forward(self, frames: Tensor, present: Tensor, tokens: Tensor) -> Tensor:
        """Logits for steps 0 to T: (n, T + 1, outputs).

        Args:
            frames: From `embed_windows`.
            present: (n, H): which of them are real. At least one of each window must be.
            tokens: (n, H, P + 1), and on to H + T if some of the future is given.
        """
        return self.logits(self.decode(frames, present, tokens), tokens)

    def decode(self, frames: Tensor, present: Tensor, tokens: Tensor) -> Tensor:
        """`forward`, up to the head."""
        raise NotImplementedError

    def decode_sharing(self, frames: Tensor, present: Tensor, tokens: Tensor) -> Tensor:
        """`decode` on a CPU, where windows with equal tokens can share work."""
        return self.decode(frames, present, tokens)

    def logits(self, states: Tensor, tokens: Tensor) -> Tensor:
        logits = self.ops.linear(states, self.head.weight, self.head.bias)
        if not self.config.vocabulary.multi_label:
            return logits
        flags = self._to_the_horizon(tokens.to(logits.dtype))
        position = torch.arange(flags.shape[1], device=flags.device)
        known = (flags.amax(-1) > 0)[:, None] & (position <= position[-logits.shape[1] :, None])
        latest = (known * position).amax(-1, keepdim=True)
        return logits + self.persistence * flags.gather(1, latest.expand_as(logits))

    def embed_windows(self, chosen: Selection) -> Tensor:
        """(n, H, d_model)"""
        frames = self.embedder.embed_stars(*self.embedder.stars(chosen))
        return self.ops.take(frames, chosen.rows.clamp(min=0))

    def embed_tokens(self, tokens: Tensor) -> Tensor:
        """(n, H + T, d_model), with their positions."""
        flags = self._to_the_horizon(tokens.to(self.token.dtype))
        unknown = 1 - flags.amax(-1, keepdim=True)
        flags = torch.cat([flags, unknown], -1)
        return self.ops.linear(flags, self.token.T) + self.decoder_position

    def forecast(
        self, frames: Tensor, present: Tensor, tokens: Tensor, rollout: bool = False
    ) -> Tensor:
        """Probabilities. With `rollout`, each step is given the choices at the steps before."""
        first = self.probabilities(self(frames, present, tokens), tokens)
        if not rollout:
            return first
        tokens, now, steps = self._to_the_horizon(tokens), frames.shape[1] - 1, [first[:, 0]]
        for step in range(1, first.shape[1]):
            tokens[:, now + step - 1] = self._choice(steps[-1])
            steps.append(self.activate(self(frames, present, tokens)[:, step]))
        return torch.stack(steps, 1)

    def activate(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() if self.config.vocabulary.multi_label else logits.softmax(-1)

    def probabilities(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """A present label that is given is the answer at step 0, which is untrained there."""
        forecast = self.activate(logits)
        given = tokens[:, self.config.architecture.history - 1, None].to(logits.dtype)
        now = torch.where(given.amax(-1, True) > 0, given[..., : logits.shape[-1]], forecast[:, :1])
        return torch.cat([now, forecast[:, 1:]], 1)

    def _to_the_horizon(self, tokens: Tensor) -> Tensor:
        """A copy."""
        return F.pad(tokens, (0, 0, 0, len(self.decoder_position) - tokens.shape[1]))

    def _choice(self, probabilities: Tensor) -> Tensor:
        words = self.config.vocabulary
        if words.multi_label:
            flags = probabilities > 0.5
            return torch.cat([flags, ~flags.any(-1, keepdim=True) & words.has_none], -1)
        each = torch.arange(len(words.predicates) + 1, device=probabilities.device)
        return probabilities.argmax(-1, keepdim=True) == each
