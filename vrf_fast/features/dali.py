"""Decodes with NVIDIA DALI: one pipeline, on the GPU or the CPU.

DALI takes a whole encoded video and returns all the frames asked for at once. To bound its memory,
it is given short clips that are cut from the file's packets, with no re-encoding.
"""

import functools
import io
import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import av
import numpy as np
import torch
from numpy.typing import NDArray
from nvidia.dali import Pipeline, fn, types
from torch.utils.dlpack import from_dlpack

from vrf_fast.errors import VrfError
from vrf_fast.features.packets import Run, packets, video_stream
from vrf_fast.features.pyav import PyavVideo, display_matrix, upright
from vrf_fast.features.video import Frames, Video

_CODECS = {"cpu": {"vp9", "mjpeg"}, "cuda": {"vp9", "mjpeg", "h264", "hevc", "av1"}}
_CLIP_PIXELS = 2**26


class DaliVideo(Video):
    def __init__(self, file: PyavVideo, device: torch.device) -> None:
        """Raises VrfError if DALI cannot decode this file on this device."""
        super().__init__(file.path)
        if file.codec not in _CODECS[device.type] or not file.index:
            where = "GPU" if device.type == "cuda" else "CPU"
            raise VrfError(f"DALI cannot decode this file ({file.codec}) on a {where}")
        self.decoder, self._device, self._index = f"dali-{device.type}", device, file.index
        self.count, self.rate, self.pixel_aspect = file.count, file.rate, file.pixel_aspect
        with video_stream(self.path) as stream:
            container: Any = stream.container
            first = next(container.decode(stream), None)
            if first is None:
                raise VrfError("frame 0 cannot be decoded")
            self._matrix, self._pixels = display_matrix(first), file.pixels

    def _decode(self, numbers: NDArray[np.int64]) -> Frames:
        with video_stream(self.path) as stream:
            runs = self._index.runs(numbers, max(_CLIP_PIXELS // self._pixels, 1))
            for run, held in _with_packets(runs, packets(stream)):
                for image in self._run_pipeline(*_clip(stream, held, run.stamps)):
                    yield upright(image, self._matrix)

    def _run_pipeline(self, clip: NDArray[np.uint8], frames: NDArray[np.int32]) -> torch.Tensor:
        try:
            (decoded,) = _pipeline(self._device).run(clip=[clip], frames=[frames])
        except RuntimeError as error:
            _pipeline.cache_clear()  # a pipeline that has failed stays failed
            lines = [line for line in str(error).splitlines() if line.strip()]
            raise VrfError(f"DALI cannot decode it: {' '.join(lines[:4])}") from None
        return from_dlpack(decoded[0])


@functools.cache
def _pipeline(device: torch.device) -> Any:
    on_gpu = device.type == "cuda"
    device_id = (device.index or 0) if on_gpu else None
    with Pipeline(
        batch_size=1, num_threads=1, device_id=device_id, prefetch_queue_depth=1
    ) as pipeline:
        clip = fn.external_source(name="clip", dtype=types.UINT8)
        frames = fn.external_source(name="frames", dtype=types.INT32)
        # By default, a frame past the end would come back black.
        pipeline.set_outputs(
            fn.decoders.video(
                clip, frames=frames, pad_mode="none", device="mixed" if on_gpu else "cpu"
            )
        )
    return pipeline


def _with_packets(runs: Iterator[Run], source: Iterator[Any]) -> Iterator[tuple[Run, list[Any]]]:
    """Two runs can share packets, if one key packet serves both."""
    held: list[Any] = []
    position = 0  # of the next packet of `source`
    for run in runs:
        held = held[len(held) - max(position - run.begin, 0) :]
        held += itertools.islice(source, max(run.begin - position, 0), max(run.end - position, 0))
        position = max(position, run.end)
        yield run, held


def _clip(
    stream: av.VideoStream, held: Sequence[Any], stamps: Sequence[int]
) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """A file of these packets at a steady rate from time 0, and the stamps' frame numbers in it."""
    kept = [packet for packet in held if packet.pts >= held[0].pts]  # the rest need earlier packets
    shown = np.sort([packet.pts for packet in kept])
    ranks = np.searchsorted(shown, [packet.pts for packet in kept])
    delay = int((np.arange(len(kept)) - ranks).max())
    file = io.BytesIO()
    with av.open(file, "w", "matroska") as container:
        target = container.add_stream_from_template(stream, opaque=True)
        for number, (packet, rank) in enumerate(zip(kept, ranks.tolist(), strict=True)):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.is_keyframe = target, packet.is_keyframe
            copy.time_base = Fraction(1, 25)
            copy.pts, copy.dts, copy.duration = rank, number - delay, 1
            container.mux(copy)
    frames = np.searchsorted(shown, stamps).astype(np.int32)
    return np.frombuffer(file.getbuffer(), np.uint8), frames
