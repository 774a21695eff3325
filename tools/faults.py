"""Annotated tracks, as a tracker or another camera might have given them."""

import numpy as np

from vrf_fast import Tracks

FAULTS = "none", "5% jitter", "10% dropped", "mirrored", "half resolution", "shifted"


def spoilt(tracks: Tracks, fault: str, rng: np.random.Generator) -> Tracks:
    corners, size = tracks.boxes.reshape(-1, 2, 2), np.array(tracks.frame_size)
    kept, prefix = np.ones(len(corners), bool), ""
    match fault:
        case "5% jitter":  # of the box's size, on each side of each box
            corners = corners + np.diff(corners, axis=1) * rng.normal(0, 0.05, corners.shape)
        case "10% dropped":
            kept = rng.random(len(corners)) >= 0.1
        case "mirrored":
            corners = corners * [-1, 1] + [size[0], 0]
        case "half resolution":
            corners, size = (corners / 2).round(), size / 2
        case "shifted":
            corners = corners + size * rng.uniform(-0.25, 0.25, 2)
        case "new names":
            prefix = "new "
        case _:
            assert fault == "none", fault
    ids = tracks.ids.tolist()
    return Tracks(
        frames=tracks.frames[kept],
        ids=tracks.ids[tracks.track[kept]],
        categories={id_: prefix + name for id_, name in zip(ids, tracks.categories, strict=True)},
        boxes=np.sort(corners, 1).reshape(-1, 4)[kept],
        fps=tracks.fps,
        frame_size=tuple(size.tolist()),
        relations=[
            r._replace(predicate=prefix + r.predicate)
            for r in tracks.relations
            if {*r[:2]} <= {*ids}
        ],
        frame_count=tracks.frame_count,
        name=tracks.name,
    )
