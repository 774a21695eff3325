"""What each window should have forecast."""

import numpy as np
from numpy.typing import NDArray

from vrf_fast.tracks.scene import Plan, Scene


def window_targets(scene: Scene, plan: Plan) -> NDArray[np.uint8]:
    """The true tokens at steps 0 to T: (window, step, P + 1). An unknown one has no flag."""
    tokens = np.pad(plan.label_tokens, ((0, 1), (0, 0)))
    return tokens.take(_at_each_step(scene, plan, plan.labels), axis=0)


def future_links(scene: Scene, plan: Plan) -> NDArray[np.int64]:
    """Each window's pair's link at steps 0 to T, or -1."""
    return np.append(plan.window_links[:, -1], -1).take(_at_each_step(scene, plan, plan.windows))


def both_present(plan: Plan) -> NDArray[np.bool_]:
    """Which windows have both boxes at step 0."""
    return plan.window_links[:, -1] >= 0


def _at_each_step(scene: Scene, plan: Plan, rows: NDArray[np.void]) -> NDArray[np.intp]:
    """(window, step): which of `rows` is of the window's pair at that step, or -1."""
    slots, steps = scene.key_frames.slots, scene.config.architecture.horizon + 1
    both = np.concatenate([rows, plan.windows])
    tracks = np.int64(len(scene.tracks.ids))
    pair = np.unique(both["subject"] * tracks + both["object"], return_inverse=True)[1]
    keys = pair * (slots.max(initial=0) + steps) + slots[both["key_frame"]]
    row_keys, window_keys = np.split(keys, [len(rows)])

    order = np.append(np.argsort(row_keys), len(rows))
    sorted_keys = np.append(row_keys, np.iinfo(np.int64).max)[order]
    wanted = window_keys[:, None] + np.arange(steps)
    found = np.searchsorted(sorted_keys, wanted)
    return np.where(sorted_keys[found] == wanted, order[found], -1)
