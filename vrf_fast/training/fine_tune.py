"""Starts a network from a model that knows other categories and predicates."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from vrf_fast.config import NONE, Vocabulary
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.nn.network import Network


def start_from(network: Network, model: ModelFile) -> None:
    """Rows go with their names. A new category starts as the mean of those in the same role, and a
    new predicate as it would from nothing."""
    old, new = model.config.vocabulary, network.config.vocabulary
    fresh = {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}
    weights = dict(model.weights)

    def carry(tensor: str, old_names: Sequence[object], new_names: Sequence[object]) -> None:
        for row, name in enumerate(new_names):
            if name in old_names:
                fresh[tensor][row] = weights[tensor][old_names.index(name)]
        weights[tensor] = fresh[tensor]

    carry("token", (*old.predicates, NONE, None), (*new.predicates, NONE, None))
    for tensor in ("head.weight", "head.bias"):
        # A softmax's logits mean nothing to sigmoids.
        carry(tensor, old.outputs if old.multi_label == new.multi_label else (), new.outputs)
    had = weights.pop("persistence", None)
    if new.multi_label:
        weights["persistence"] = fresh["persistence"]
        for column, name in enumerate(new.outputs):
            if had is not None and name in old.outputs:
                weights["persistence"][:, column] = had[:, old.outputs.index(name)]
    if (table := "embedder.category.weight") in weights:
        fresh[table] = _by_role(weights[table], old, new)
        carry(table, old.categories, new.categories)
    network.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})


def _by_role(table: NDArray[np.float32], old: Vocabulary, new: Vocabulary) -> NDArray[np.float32]:
    was, now = (
        np.stack([pairs.sum(1), pairs.sum(0)]).astype(np.float32)
        for pairs in (old.pair_matrix(), new.pair_matrix())
    )
    subject_and_object = was / was.sum(1, keepdims=True) @ table
    rows: NDArray[np.float32] = (now / now.sum(0)).T @ subject_and_object
    return rows
