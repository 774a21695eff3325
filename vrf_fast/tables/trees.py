"""Gradient-boosted trees on the networks' inputs: the baseline to beat."""

from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np
import torch
from numpy.typing import NDArray

from vrf_fast.evaluation.cases import Floats, cases_of
from vrf_fast.nn.geometry import GEOMETRY_WIDTH
from vrf_fast.nn.graph import Graph, end_to_end
from vrf_fast.tracks.scene import Scene

_RECENT = 3  # key frames whose features are given whole
_CATEGORY_COLUMNS = [0, 1]
_SETTINGS: dict[str, Any] = {
    "learning_rate": 0.08,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "min_data_in_leaf": 50,
    "lambda_l2": 10,
    "max_delta_step": 3,  # a rare predicate's first leaves would otherwise overshoot
    "max_bin": 63,
    "force_col_wise": True,
    "deterministic": True,
    "verbosity": -1,
}
_MOST_ROUNDS, _PATIENCE = 1000, 25


class Trees:
    """One model for all steps, which are a feature. With several labels at once, one a predicate.

    Attributes:
        loss: On the validation scenes, which also decide when to stop.
    """

    def __init__(
        self,
        training: Sequence[Scene],
        validation: Sequence[Scene],
        *,
        labels: bool,
        leaves: int,
        seed: int,
        refit: bool = False,
    ) -> None:
        """With `refit`, it then learns again from both sets, for as many rounds."""
        self._labels, words = labels, training[0].config.vocabulary
        (rows, truth), (held_rows, held_truth) = map(self._table, (training, validation))
        settings = _SETTINGS | {"num_leaves": leaves, "seed": seed}
        settings |= {"num_threads": torch.get_num_threads(), "objective": "binary"}
        targets = list(zip(truth.T, held_truth.T, strict=True))
        if not words.multi_label:
            settings |= {"objective": "multiclass", "num_class": len(words.outputs)}
            targets = [(truth.argmax(1), held_truth.argmax(1))]
        data = lightgbm.Dataset(rows, categorical_feature=_CATEGORY_COLUMNS, params=settings)
        held = data.create_valid(held_rows)
        self._boosters = [
            lightgbm.train(
                settings,
                data.set_label(own.astype(np.float32)),
                _MOST_ROUNDS,
                [held.set_label(held_own.astype(np.float32))],
                callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False, min_delta=1e-6)],
            )
            for own, held_own in targets
        ]
        self.loss = sum(sum(each.best_score["valid_0"].values()) for each in self._boosters)
        if refit:
            rows = np.concatenate([rows, held_rows])
            data = lightgbm.Dataset(rows, categorical_feature=_CATEGORY_COLUMNS, params=settings)
            self._boosters = [
                lightgbm.train(
                    settings, data.set_label(np.concatenate(both, dtype="f")), each.best_iteration
                )
                for both, each in zip(targets, self._boosters, strict=True)
            ]

    def forecast(self, scenes: Sequence[Scene]) -> Floats:
        """For the scenes' cases at steps 1 and on."""
        rows, threads = self._table(scenes)[0], torch.get_num_threads()
        parts: list[Any] = [each.predict(rows, num_threads=threads) for each in self._boosters]
        return np.column_stack(parts).astype(np.float32)

    def _table(self, scenes: Sequence[Scene]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        cases, scored = cases_of(scenes)
        window, step = np.nonzero(scored)
        rows = _describe(scenes, self._labels)[window]
        return np.column_stack([rows, step.astype(np.float32)]), cases.truth


def _describe(scenes: Sequence[Scene], labels: bool) -> NDArray[np.float32]:
    """A row for each window. What is absent is NaN."""
    plans = [scene.plan() for scene in scenes]
    graph = Graph.of(plans)
    links = end_to_end([p.window_links for p in plans], [len(p.links) for p in plans])
    absent, ends = links[..., None] < 0, graph.link_ends[links]
    pair = graph.link_features[links].masked_fill(absent, torch.nan)
    nodes = graph.node_motion[ends].flatten(2).masked_fill(absent, torch.nan)
    geometry = pair[..., :GEOMETRY_WIDTH]
    columns = [
        graph.node_category[ends[:, -1]],
        pair[:, -_RECENT:],
        nodes[:, -_RECENT:],
        nodes.nanmean(1),
        nodes.abs().nanmean(1),
        geometry[:, -1:] - geometry[:, :-_RECENT:3],
        geometry[..., -2:].nan_to_num(torch.inf).amin(1),  # of IoU and distance
        geometry[..., -2:].nan_to_num(-torch.inf).amax(1),
    ]
    if labels:
        tokens = torch.from_numpy(np.concatenate([plan.window_tokens for plan in plans]))
        unchanged = (tokens == tokens[:, -1:]).all(-1).flip(1).cumprod(1).sum(1, True)
        columns += [tokens[:, -1], tokens.sum(1), unchanged]
    return torch.cat([column.flatten(1).float() for column in columns], 1).numpy()
