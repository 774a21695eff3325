"""Plays whole videos through a stream."""

import numpy as np

from tests.support import assert_close, keys
from vrf_fast import VisualFeatures


def frames_of(tracks):
    """Each frame's number, and the arguments and options of its update."""
    first = tracks.frames[0] % tracks.frame_step if len(tracks.frames) else 0
    frames = np.arange(first, tracks.frame_count, tracks.frame_step)
    starts, ends = (np.searchsorted(tracks.frames, frames, side) for side in ("left", "right"))
    categories = np.array(tracks.categories)
    for frame, time, start, end in zip(frames, tracks.time_of(frames), starts, ends, strict=True):
        track = tracks.track[start:end][::-1]  # a stream takes any order
        options = {
            "relations": [r[:3] for r in tracks.relations if r.begin <= frame < r.end],
            "all_relations": bool(tracks.relations),
        }
        if visual := tracks.visual:
            now = visual.frames == frame
            options["visual"] = VisualFeatures(
                frames=visual.frames[now],
                ids=visual.ids[now],
                vectors=visual.vectors[now],
                backbone=visual.backbone,
            )
        boxes = tracks.boxes[start:end][::-1]
        yield frame, (time, tracks.ids[track], categories[track], boxes), options


def play(stream, tracks):
    """The results of the key frames, by frame."""
    results = {f: stream.update(*given, **options) for f, given, options in frames_of(tracks)}
    return {frame: result for frame, result in results.items() if result}


def assert_equals_the_file(results, expected):
    rows = [
        ((frame, *pair), *rest)
        for frame, r in results.items()
        for *pair, rest in zip(
            r.subject_id.tolist(),
            r.object_id.tolist(),
            zip(r.probabilities, r.seconds_since_seen, r.subject, r.object, strict=True),
            strict=True,
        )
    ]
    if expected.subject_id.dtype.kind == "U":
        rows.sort(key=lambda row: row[0])
    assert [row[0] for row in rows] == keys(expected)
    if rows:
        _, probabilities, since, subjects, objects = map(np.array, zip(*rows, strict=True))
        assert_close(probabilities, expected.probabilities, 1e-5)
        assert_close(since, expected.seconds_since_seen, 1e-6)
        assert (subjects == expected.subject).all()
        assert (objects == expected.object).all()
