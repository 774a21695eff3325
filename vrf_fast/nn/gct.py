"""The Graph Convolutional Transformer, as docs/model.md describes it."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from vrf_fast.config import ModelConfig
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.nn.embedder import Embedder
from vrf_fast.nn.operations import STOCK, Operations
from vrf_fast.nn.selection import Selection
from vrf_fast.nn.transformer import DecoderLayer, EncoderLayer


class GCT(nn.Module):
    """A *token* is a flag for each predicate and a last one for `none`; no flag means unknown."""

    causal: Tensor

    def __init__(self, config: ModelConfig, ops: Operations = STOCK) -> None:
        super().__init__()
        self.config, self.ops = config, ops
        shape, words = config.architecture, config.vocabulary
        length = shape.history + shape.horizon
        self.embedder = Embedder(shape, len(words.categories), ops)
        self.encoder_position = nn.Parameter(torch.randn(shape.history, shape.d_model) / 2)
        self.encoder = nn.ModuleList(EncoderLayer(shape, ops) for _ in range(shape.encoder_layers))
        self.encoder_norm = nn.LayerNorm(shape.d_model)
        self.token = nn.Parameter(torch.randn(len(words.predicates) + 2, shape.d_model) / 2)
        self.decoder_position = nn.Parameter(torch.randn(length, shape.d_model) / 2)
        self.decoder = nn.ModuleList(DecoderLayer(shape, ops) for _ in range(shape.decoder_layers))
        self.head = nn.Linear(shape.d_model, len(words.outputs))
        causal = torch.ones(length, length, dtype=torch.bool).tril()
        self.register_buffer("causal", causal, persistent=False)

    @staticmethod
    def of(model: ModelFile, ops: Operations = STOCK) -> "GCT":
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
            network = GCT(model.config, ops)
        network.load_state_dict({name: torch.tensor(w) for name, w in model.weights.items()})
        return network.eval()

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        return {
            name: tensor.float().cpu().numpy().copy() for name, tensor in self.state_dict().items()
        }

    def forward(self, frames: Tensor, present: Tensor, tokens: Tensor) -> Tensor:
        """Logits for steps 0 to T: (n, T + 1, outputs).

        Args:
            frames: (n, H, d_model) frame embeddings.
            present: (n, H): which of them are real. At least one of each window must be.
            tokens: (n, H, P + 1), and on to H + T if some of the future is given.
        """
        return self.logits(self.decode(frames, present, tokens))

    def logits(self, states: Tensor) -> Tensor:
        return self.ops.linear(states, self.head.weight, self.head.bias)

    def decode(self, frames: Tensor, present: Tensor, tokens: Tensor) -> Tensor:
        """`forward`, up to the head."""
        visible = present[:, None, None, :]
        memory = frames + self.encoder_position
        for layer in self.encoder:
            memory = layer(memory, visible)
        memory = self.ops.norm(memory, self.encoder_norm)

        flags = F.pad(tokens.to(frames.dtype), (0, 0, 0, len(self.causal) - tokens.shape[1]))
        unknown = 1 - flags.amax(-1, keepdim=True)
        x = self.ops.linear(torch.cat([flags, unknown], -1), self.token.T) + self.decoder_position
        now = self.config.architecture.history - 1
        for layer in self.decoder:
            x = layer(x, self.causal, memory, visible, now if layer is self.decoder[-1] else 0)
        return x

    def embed_windows(self, chosen: Selection) -> Tensor:
        """(n, H, d_model)"""
        return self.ops.take(self.embedder.embed_selection(chosen), chosen.rows.clamp(min=0))

    def on_windows(
        self,
        boxes: Tensor,
        present: Tensor,
        categories: Tensor,
        tokens: Tensor,
        scene: Tensor | None = None,
        visual: Tensor | None = None,
    ) -> Tensor:
        """Logits for whole windows of H + 2 key frames, given as to `Embedder.embed_sequences`."""
        frames = self.embedder.embed_sequences(boxes, present, categories, scene, visual)
        logits: Tensor = self(frames, present[:, 2:, 0] & present[:, 2:, 1], tokens)
        return logits

    def probabilities(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """A present label that is given is the answer at step 0, which is untrained there."""
        forecast = logits.sigmoid() if self.config.vocabulary.multi_label else logits.softmax(-1)
        given = tokens[:, self.config.architecture.history - 1, None].to(logits.dtype)
        now = torch.where(given.amax(-1, True) > 0, given[..., : logits.shape[-1]], forecast[:, :1])
        return torch.cat([now, forecast[:, 1:]], 1)
