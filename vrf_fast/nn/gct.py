"""The Graph Convolutional Transformer, as docs/model.md describes it."""

import numpy as np
import torch
from torch import Tensor, nn

from vrf_fast.config import ModelConfig
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.nn.network import Network
from vrf_fast.nn.operations import STOCK, Operations
from vrf_fast.nn.transformer import DecoderLayer, EncoderLayer


class GCT(Network):
    causal: Tensor

    def __init__(self, config: ModelConfig, ops: Operations = STOCK) -> None:
        super().__init__(config, ops)
        shape = config.architecture
        length = shape.history + shape.horizon
        self.encoder_position = nn.Parameter(torch.randn(shape.history, shape.d_model) / 2)
        self.encoder = nn.ModuleList(EncoderLayer(shape, ops) for _ in range(shape.encoder_layers))
        self.encoder_norm = nn.LayerNorm(shape.d_model)
        self.decoder = nn.ModuleList(DecoderLayer(shape, ops) for _ in range(shape.decoder_layers))
        causal = torch.ones(length, length, dtype=torch.bool).tril()
        self.register_buffer("causal", causal, persistent=False)

    @staticmethod
    def of(model: ModelFile, ops: Operations = STOCK) -> "GCT":
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
            network = GCT(model.config, ops)
        network.load_state_dict({name: torch.tensor(w) for name, w in model.weights.items()})
        return network.eval()

    def decode_sharing(self, frames: Tensor, present: Tensor, tokens: Tensor) -> Tensor:
        flat = tokens.flatten(1).contiguous().numpy()
        keys = flat.view(f"V{flat[0].nbytes}")[:, 0]
        _, first, rows = np.unique(keys, return_index=True, return_inverse=True)
        return self.decode(frames, present, tokens[torch.from_numpy(first)], torch.from_numpy(rows))

    def decode(
        self, frames: Tensor, present: Tensor, tokens: Tensor, rows: Tensor | None = None
    ) -> Tensor:
        visible = present[:, None, None, :]
        memory = frames + self.encoder_position
        for layer in self.encoder:
            memory = layer(memory, visible)
        memory = self.ops.norm(memory, self.encoder_norm)

        x, now = self.embed_tokens(tokens), self.config.architecture.history - 1
        for layer in self.decoder:
            x = layer(
                x, self.causal, memory, visible, now if layer is self.decoder[-1] else 0, rows
            )
            rows = None
        return x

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
