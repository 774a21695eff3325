"""Numbers a video file's frames from its packets, without decoding them."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from vrf_fast.errors import VrfError

# With these, a packet is one frame and its time stamp gives its place. AVI and raw streams have no
# such stamps, and VP8 has packets that show nothing.
_STAMPED_CONTAINERS = {"mov", "matroska"}
_ONE_FRAME_A_PACKET = {"h264", "hevc", "vp9", "av1", "mjpeg", "prores", "ffv1"}
# A playlist or a concatenation script would have FFmpeg open other files and hosts.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,ivf,h264,hevc,yuv4mpegpipe,gif,mxf"


@contextmanager
def video_stream(path: Path) -> Iterator[av.VideoStream]:
    try:
        options = {"format_whitelist": _CONTAINERS}
        with av.open(str(path.resolve()), container_options=options) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise VrfError("it holds no video stream that can be decoded")
            yield stream
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except av.FFmpegError as error:
        raise VrfError(f"damaged, or not a video: {error.strerror}") from None


def packets(stream: av.VideoStream) -> Iterator[Any]:
    container: Any = stream.container
    return (packet for packet in container.demux(stream) if packet.size)


class Run(NamedTuple):
    """Packets `begin` up to `end`, in the file's order, are all that some frames need."""

    begin: int
    end: int
    stamps: list[int]
    """Of those frames, rising."""


class PacketIndex:
    """Attributes:
    stamps: Frame n's time stamp: frames count in the order in which they are shown.
    rate: Frames a second, if it is constant.
    """

    def __init__(self, rows: NDArray[np.int64], tick: float) -> None:
        stamps, keys, discarded = rows.T
        self._keys = np.flatnonzero(keys)
        self._key_stamps = stamps[self._keys]
        # What comes before the first key packet cannot be decoded; an edit list discards more.
        shown = np.flatnonzero((discarded == 0) & (stamps >= self._key_stamps[0]))
        shown = shown[shown >= self._keys[0]]
        self._packets = shown[np.argsort(stamps[shown])]
        self.stamps = stamps[self._packets]
        gaps = np.diff(self.stamps)
        steady = len(gaps) and gaps.min() > 0.9 * gaps.max()
        self.rate = float(1 / (gaps.mean() * tick)) if steady else None

    @staticmethod
    def of(stream: av.VideoStream) -> "PacketIndex | None":
        """None if only decoding can number the frames."""
        container = stream.container.format.name.split(",")[0]
        codec = stream.codec_context.codec.canonical_name
        if container not in _STAMPED_CONTAINERS or codec not in _ONE_FRAME_A_PACKET:
            return None
        flat = array("q")
        for packet in packets(stream):
            if packet.pts is None:
                return None
            flat.extend((packet.pts, packet.is_keyframe, packet.is_discard))
        rows = np.asarray(flat).reshape(-1, 3)
        stamps, keys = rows[:, 0], rows[:, 1] > 0
        if (
            not keys.any()
            or len(np.unique(stamps)) < len(rows)
            or (np.diff(stamps[keys]) < 0).any()
        ):
            return None
        return PacketIndex(rows, float(stream.time_base or 1))

    def runs(self, frames: NDArray[np.int64], most: int) -> Iterator[Run]:
        """Covers rising `frames`, at most `most` a run. A run begins at a key packet."""
        stamps = self.stamps[frames]
        begins = self._keys[np.searchsorted(self._key_stamps, stamps, "right") - 1]
        run = None
        for begin, packet, stamp in np.stack([begins, self._packets[frames], stamps], 1).tolist():
            if run and (begin >= run.end or len(run.stamps) == most):
                yield run
                run = None
            run = run or Run(begin, 0, [])
            run.stamps.append(stamp)
            run = run._replace(end=max(run.end, packet + 1))
        if run:
            yield run
