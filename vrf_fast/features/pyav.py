"""Decodes with FFmpeg, through PyAV."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import torch
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from torch import Tensor

from vrf_fast.errors import VrfError
from vrf_fast.features.packets import PacketIndex, packets, video_stream
from vrf_fast.features.video import Frames, Video, past_the_end


class PyavVideo(Video):
    decoder = "pyav"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with video_stream(path) as stream:
            self.codec = stream.codec_context.codec.canonical_name
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            self.index = PacketIndex.of(stream)
        if self.index:
            self.count, self.rate = len(self.index.stamps), self.index.rate

    def _decode(self, numbers: NDArray[np.int64]) -> Frames:
        converter = VideoReformatter()  # one for all frames: setting it up costs more than using it
        with video_stream(self.path) as stream:
            stream.codec_context.thread_type = "AUTO"
            stream.codec_context.thread_count = torch.get_num_threads() + 1
            frames = self._by_stamp(stream, numbers) if self.index else _by_count(stream, numbers)
            for number, frame in zip(numbers, frames, strict=False):
                if frame.is_corrupt:
                    raise VrfError(f"frame {number} is damaged")
                pixels = converter.reformat(frame, format="rgb24").to_ndarray()
                yield upright(torch.from_numpy(pixels), display_matrix(frame))

    def _by_stamp(
        self, stream: av.VideoStream, numbers: NDArray[np.int64]
    ) -> Iterator[av.VideoFrame]:
        assert self.index
        codec, source, position = stream.codec_context, packets(stream), 0
        for begin, end, stamps in self.index.runs(numbers, len(numbers)):
            wanted, done = set(stamps), 0
            for packet in itertools.chain(
                itertools.islice(source, begin - position, end - position), [None]
            ):
                # In H.264, no other frame needs one that is marked so.
                if packet is not None and self.codec == "h264":
                    codec.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
                for frame in codec.decode(packet):
                    if done < len(stamps) and frame.pts == stamps[done]:
                        done += 1
                        yield frame
            if done < len(stamps):
                number = np.searchsorted(self.index.stamps, stamps[done])
                raise VrfError(f"frame {number} cannot be decoded")
            codec.flush_buffers()
            position = end


def _by_count(stream: av.VideoStream, numbers: NDArray[np.int64]) -> Iterator[av.VideoFrame]:
    wanted, count = set(numbers.tolist()), 0
    for packet in itertools.chain(packets(stream), [None]):
        for frame in stream.codec_context.decode(packet):
            if count in wanted:
                yield frame
            count += 1
    raise past_the_end(numbers[numbers >= count][0], count)


def display_matrix(frame: av.VideoFrame) -> list[int]:
    """a, b, c and d: the stored pixel (x, y) is shown at (a x + c y, b x + d y)."""
    data = frame.side_data.get("DISPLAYMATRIX")
    return np.frombuffer(bytes(data), np.int32)[[0, 1, 3, 4]].tolist() if data else [1, 0, 0, 1]


def upright(image: Tensor, matrix: list[int]) -> Tensor:
    a, b, c, d = matrix
    if abs(b) > abs(a):
        image, a, d = image.transpose(0, 1), c, b
    backwards = [axis for axis, sign in enumerate((d, a)) if sign < 0]
    return image.flip(backwards) if backwards else image
