"""What each window should have forecast."""

import numpy as np
from numpy.typing import NDArray

from vrf_fast.tracks.scene import Plan, Scene


def window_targets(scene: Scene, plan: Plan) -> NDArray[np.uint8]:
    """The true tokens at steps 0 to T: (window, step, P + 1). An unknown one has no flag."""
    slots, steps = scene.key_frames.slots, scene.config.architecture.horizon + 1
    both = np.concatenate([plan.labels, plan.windows])
    tracks = np.int64(len(scene.tracks.ids))
    pair = np.unique(both["subject"] * tracks + both["object"], return_inverse=True)[1]
    keys = pair * (slots.max(initial=0) + steps) + slots[both["key_frame"]]
    label_keys, window_keys = np.split(keys, [len(plan.labels)])

    order = np.append(np.argsort(label_keys), len(label_keys))
    sorted_keys = np.append(label_keys, np.iinfo(np.int64).max)[order]
    wanted = window_keys[:, None] + np.arange(steps)
    found = np.searchsorted(sorted_keys, wanted)
    tokens = np.pad(plan.label_tokens, ((0, 1), (0, 0)))
    return tokens.take(np.where(sorted_keys[found] == wanted, order[found], -1), axis=0)


def both_present(plan: Plan) -> NDArray[np.bool_]:
    """Which windows have both boxes at step 0."""
    return plan.window_links[:, -1] >= 0
