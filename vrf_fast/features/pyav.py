"""Decodes with FFmpeg, through PyAV."""

import itertools
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path

import av
import numpy as np
import torch
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from torch import Tensor

from vrf_fast.ahead import ahead
from vrf_fast.errors import VrfError
from vrf_fast.features.packets import PacketIndex, Run, packets, video_stream
from vrf_fast.features.video import Frames, Video, past_the_end

Decoded = Generator[av.VideoFrame, None, None]
_HELD_PIXELS = 2**28


class PyavVideo(Video):
    decoder = "pyav"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with video_stream(path) as stream:
            self.codec = stream.codec_context.codec.canonical_name
            self.pixels = max(stream.codec_context.width * stream.codec_context.height, 1)
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            self.index = PacketIndex.of(stream)
        if self.index:
            self.count, self.rate = len(self.index.stamps), self.index.rate

    def _stamps(self) -> NDArray[np.float64]:
        with video_stream(self.path) as stream:
            if self.index:
                return np.asarray(self.index.stamps * float(stream.time_base or 0))
            codec, rate = _threaded(stream, torch.get_num_threads()), stream.guessed_rate
            count = sum(len(codec.decode(p)) for p in itertools.chain(packets(stream), [None]))
        self.count, self.rate = count, float(rate) if rate else None
        return np.zeros(count)

    def _decode(self, numbers: NDArray[np.int64]) -> Frames:
        converter = VideoReformatter()  # one for all frames: setting it up costs more than using it
        matrix = None
        with closing(self._by_stamp(numbers) if self.index else self._by_count(numbers)) as frames:
            for number, frame in zip(numbers, frames, strict=False):
                if frame.is_corrupt:
                    raise VrfError(f"frame {number} is damaged")
                pixels = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
                matrix = matrix or display_matrix(frame)
                yield upright(torch.from_numpy(pixels), matrix)

    def _by_stamp(self, numbers: NDArray[np.int64]) -> Decoded:
        """Separate decoders on separate runs scale far better than one decoder's threads do, but
        each must be able to hold a whole run's frames until their turn."""
        assert self.index
        runs, threads = list(self.index.runs(numbers, len(numbers))), torch.get_num_threads()
        longest = max(len(run.stamps) for run in runs)
        count = min(threads, len(runs), _HELD_PIXELS // (longest * self.pixels))
        if count < 2:
            yield from self._decode_runs(runs, threads + (threads > 1))
            return
        with ExitStack() as stack:
            shares = [self._decode_runs(runs[i::count], threads // count) for i in range(count)]
            decoders = [stack.enter_context(ahead(share, longest)) for share in shares]
            for run, decoder in zip(runs, itertools.cycle(decoders)):
                yield from itertools.islice(decoder, len(run.stamps))

    def _decode_runs(self, runs: list[Run], threads: int) -> Decoded:
        assert self.index
        with video_stream(self.path) as stream:
            codec, source, position = _threaded(stream, threads), packets(stream), 0
            for begin, end, stamps in runs:
                wanted, done = set(stamps), 0
                needed = itertools.islice(source, begin - position, end - position)
                for packet in itertools.chain(needed, [None]):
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

    def _by_count(self, numbers: NDArray[np.int64]) -> Decoded:
        wanted, count = set(numbers.tolist()), 0
        with video_stream(self.path) as stream:
            codec = _threaded(stream, torch.get_num_threads())
            for packet in itertools.chain(packets(stream), [None]):
                for frame in codec.decode(packet):
                    if count in wanted:
                        yield frame
                    count += 1
        raise past_the_end(numbers[numbers >= count][0], count)


def _threaded(stream: av.VideoStream, threads: int) -> av.VideoCodecContext:
    codec = stream.codec_context
    codec.thread_type, codec.thread_count = "AUTO", min(threads, 16)  # the most that FFmpeg advises
    return codec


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
