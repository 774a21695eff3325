"""The paper's key frames: a few from each run of one predicate."""

from collections.abc import Mapping, Sequence

import numpy as np

from vrf_fast.readers.dataset_file import KeyFrame
from vrf_fast.tracks.tracks import Relation, Tracks


def merged(relations: Sequence[Relation]) -> list[Relation]:
    """Joins the pieces of a relation that touch or overlap."""
    whole: list[Relation] = []
    for piece in sorted(relations):
        if whole and whole[-1][:3] == piece[:3] and piece.begin <= whole[-1].end:
            whole[-1] = whole[-1]._replace(end=max(whole[-1].end, piece.end))
        elif piece.begin < piece.end:
            whole.append(piece)
    return whole


def run_key_frames(
    tracks: Tracks, relations: Sequence[Relation], frequency: Mapping[str, int], per_run: int
) -> list[KeyFrame]:
    """For one pair's relations, among the frames that have both boxes and a label.

    Where predicates overlap, the label is the one begun last, and then the rarer.
    """
    rows = [
        np.flatnonzero(np.isin(tracks.track, np.flatnonzero(tracks.ids == id_)))
        for id_ in relations[0][:2]
    ]
    frames, *at = np.intersect1d(
        tracks.frames[rows[0]], tracks.frames[rows[1]], return_indices=True
    )
    names = sorted({relation.predicate for relation in relations})
    label = np.full(len(frames), -1)
    for each in sorted(relations, key=lambda r: (r.begin, -frequency[r.predicate], r.predicate)):
        label[slice(*np.searchsorted(frames, each[3:]))] = names.index(each.predicate)

    labelled = np.flatnonzero(label >= 0)
    runs = np.split(labelled, np.flatnonzero(np.diff(label[labelled])) + 1)
    shares = np.arange(1, per_run + 1)
    subject, object_ = (tracks.boxes[each[found]] for each, found in zip(rows, at, strict=True))
    return [
        KeyFrame(int(frames[i]), names[label[i]], subject[i].tolist(), object_[i].tolist())
        for run in filter(len, runs)
        for i in run[np.unique(len(run) * shares // (per_run + 1))]
    ]
