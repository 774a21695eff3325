"""`supervision.Detections`, as a stream takes them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrf_fast.errors import VrfError


def from_supervision(
    detections: Any, class_names: Sequence[str] | Mapping[int, str] | None = None
) -> tuple[NDArray[np.int64], list[str], NDArray[np.floating]]:
    """Ids, categories and boxes. Those that the tracker has yet to confirm, as id -1, are left out.

    Args:
        class_names: For each `class_id`. The default is the detections' own `class_name`.
    """
    if not len(detections):
        return np.empty(0, np.int64), [], np.empty((0, 4))
    if detections.tracker_id is None:
        raise VrfError("the detections have no tracker_id; pass them through a tracker first")
    tracked = detections[detections.tracker_id >= 0]
    if class_names is not None and tracked.class_id is not None:
        names = [class_names[number] for number in tracked.class_id.tolist()]
    elif "class_name" in detections.data:
        names = list(tracked.data["class_name"])
    else:
        raise VrfError("the detections have no class_name; give them a class_id, and class_names")
    return tracked.tracker_id, names, tracked.xyxy
