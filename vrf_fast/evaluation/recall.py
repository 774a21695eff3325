"""R@K and mean R@K, as in scene graph anticipation, with no graph constraint."""

import numpy as np

from vrf_fast.evaluation.cases import Cases, Floats, groups

RANKS = 10, 20, 50


class Recall:
    """All the (pair, predicate) triples of a key frame and step compete for the top K.

    R@K is the share of a key frame's true triples that get in, averaged over key frames. Mean R@K
    is that for each predicate alone, averaged over predicates.

    Args:
        predicates: How many of the outputs are predicates. `none` is no triple.
    """

    def __init__(self, cases: Cases, probabilities: Floats, predicates: int) -> None:
        frame = groups(cases.video, cases.slot, cases.step)
        p = probabilities[:, :predicates]
        order = np.lexsort((-p.ravel(), frame.repeat(predicates)))
        sizes = np.bincount(frame) * predicates
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(sizes)
        self._case, self._predicate = np.nonzero(cases.truth[:, :predicates])
        self._rank = rank.reshape(p.shape)[self._case, self._predicate]
        frame = frame[self._case]
        own = groups(frame, self._predicate)
        self._shares = 1 / np.bincount(frame)[frame], 1 / np.bincount(own)[own]

    def scores(self, weights: Floats) -> dict[str, float]:
        of_frame, of_own = (weights[self._case] * share for share in self._shares)
        totals = np.bincount(self._predicate, of_own)
        scores: dict[str, float] = {}
        for k in RANKS:
            recall = mean = np.nan
            if totals.any():
                hit = self._rank < k
                recall = np.average(hit, weights=of_frame)
                hits = np.bincount(self._predicate, of_own * hit)
                mean = np.mean(hits[totals > 0] / totals[totals > 0])
            scores |= {f"recall_at_{k}": float(recall), f"mean_recall_at_{k}": float(mean)}
        return scores
