"""Paints a scene's frames in turn, into a video or a still."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.errors import VrfError, blame
from vrf_fast.files import replacing
from vrf_fast.plots.cards import Card, Moment, moments
from vrf_fast.plots.painter import Boxes, Painter
from vrf_fast.progress import counted
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks

_TICKS = 90_000  # a second


def render(
    path: Path,
    forecast: Callable[[], Iterator[Forecasts]],
    events: Sequence[str],
    most_pairs: int,
    video: Path | None = None,
    at: float | None = None,
) -> None:
    chunks = forecast()
    first = next(chunks)
    scene, tracks = first.scene, first.scene.tracks
    found = {m.frame: m for m in moments(itertools.chain([first], chunks), events, most_pairs)}
    frames, still = np.arange(tracks.frame_count), path.suffix.lower() == ".png"
    if not len(frames):
        raise VrfError(f"{tracks.source}: it has no frame")
    if still and at is not None:
        seconds = tracks.time_of(frames) - tracks.time_of(frames[:1])
        if not 0 <= at <= seconds[-1] + 1 / tracks.fps:
            raise VrfError(f"{tracks.source}: --at must be from 0 to {seconds[-1]:.2f} seconds")
        frames = abs(seconds - at).argmin(keepdims=True)
    elif still:
        frames = np.array([max(found.values(), key=lambda m: m.rise).frame if found else 0])

    painter = Painter(scene, max((len(m.cards) for m in found.values()), default=1))
    seconds = tracks.time_of(frames) - tracks.time_of(0 * frames[:1])
    pictures = _pictures(video, tracks, frames) if video else itertools.repeat(None)
    images = (
        painter.paint(picture, time, _boxes(scene, frame), _cards(scene, found, frame))
        for frame, time, picture in zip(frames.tolist(), seconds, pictures, strict=False)
    )
    with replacing(path) as file:
        if still:
            next(images).save(file, "png", optimize=True)
            return
        with av.open(file, "w", "mp4") as container:
            rate = Fraction(tracks.fps).limit_denominator(1001)
            stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "21"})
            (stream.width, stream.height), stream.pix_fmt = painter.size, "yuv420p"
            stream.codec_context.time_base, stamp = Fraction(1, _TICKS), -1
            for image, time in zip(
                counted(images, "drawing", len(frames), "frame"), seconds, strict=True
            ):
                encoded = av.VideoFrame.from_ndarray(np.asarray(image))
                encoded.pts = stamp = max(round(time * _TICKS), stamp + 1)
                container.mux(stream.encode(encoded))
            container.mux(stream.encode())


def _pictures(path: Path, tracks: Tracks, frames: NDArray[np.int64]) -> Iterator[Image.Image]:
    from vrf_fast.features.decoders import open_on_cpu
    from vrf_fast.features.fit import fitting_frames

    with blame(path):
        for frame in fitting_frames(open_on_cpu(path), tracks, frames):
            yield Image.fromarray(frame.numpy())


def _cards(scene: Scene, found: dict[int, Moment], frame: int) -> Sequence[Card]:
    latest = scene.key_frames.frames[: np.searchsorted(scene.key_frames.frames, frame, "right")][
        -1:
    ]
    return found[latest[0]].cards if len(latest) and latest[0] in found else ()


def _boxes(scene: Scene, frame: int) -> Boxes:
    """Between two frames that were looked at, a box glides."""
    tracks = scene.tracks

    def at(number: int) -> Boxes:
        rows = slice(*np.searchsorted(tracks.frames, [number, number + 1]))
        own = zip(tracks.track[rows].tolist(), tracks.boxes[rows], strict=True)
        return {track: box for track, box in own if scene.categories[track] >= 0}

    after = np.searchsorted(tracks.frames, frame, "right")
    if not after:
        return {}
    last = tracks.frames[after - 1]
    following = (
        tracks.frames[after]
        if tracks.sparse and after < len(tracks.frames)
        else last + tracks.frame_step
    )
    if frame >= following:
        return {}
    share, later = (frame - last) / (following - last), at(following)
    return {t: box + share * (later.get(t, box) - box) for t, box in at(last).items()}
