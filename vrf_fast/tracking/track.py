"""Follows a detector's boxes through a video."""

import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from trackers import ByteTrackTracker
from trackers.utils.iou import BIoU

from vrf_fast.ahead import ahead
from vrf_fast.errors import VrfWarning, blame
from vrf_fast.features.decoders import open_on_cpu
from vrf_fast.integrations.supervision import from_supervision
from vrf_fast.progress import counted
from vrf_fast.tracking.detector import Detector
from vrf_fast.tracks.tracks import Tracks

LOOKS_A_SECOND = 6


def track_video(
    path: Path, detector: Detector, *, stride: int | None = None, fps: float | None = None
) -> Tracks:
    """A track's category is the one that it had most often.

    Args:
        stride: Detect in every n-th frame. The default gives about six a second.
        fps: In place of the video's own. A folder of images has none.
    """
    with blame(path):
        video = open_on_cpu(path)
        seconds, rate = video.seconds(fps)
        stride = stride or max(round(rate / LOOKS_A_SECOND), 1)
        tracker = ByteTrackTracker(
            lost_track_buffer=60,  # two seconds
            frame_rate=rate / stride,
            track_activation_threshold=detector.sure,
            high_conf_det_threshold=detector.sure,
            iou=BIoU(0.3),  # small things move a whole width between looks
        )
        numbers = np.arange(0, len(seconds), stride)
        frames, ids, boxes = list[int](), list[int](), [np.empty((0, 4))]
        votes: defaultdict[int, Counter[str]] = defaultdict(Counter)
        with ahead(video.frames(numbers), 2) as images:
            shown = counted(images, f"tracking {path.name}", len(numbers), "frame")
            for number, image in zip(numbers.tolist(), shown, strict=True):
                found = from_supervision(
                    tracker.update(detector.detect(image)), detector.categories
                )
                for id_, category in zip(found[0].tolist(), found[1], strict=True):
                    votes[id_][category] += 1
                    frames.append(number)
                    ids.append(id_)
                boxes.append(found[2].astype(np.float64))
    if not ids:
        warnings.warn(f"{path}: {detector.name} found nothing to track", VrfWarning, stacklevel=2)
    steady = bool(fps or video.rate)
    return Tracks(
        frames=frames,
        ids=ids,
        categories={id_: counts.most_common(1)[0][0] for id_, counts in votes.items()},
        boxes=np.concatenate(boxes).round(1),
        fps=rate if steady else None,
        times=None if steady else seconds,
        frame_size=(image.shape[1], image.shape[0]),
        frame_count=len(seconds),
        frame_step=stride,
        name=path.absolute().stem,
        source=str(path),
    )
