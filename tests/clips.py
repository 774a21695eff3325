"""Generated videos, and a tiny backbone that needs no download."""

from fractions import Fraction

import av
import numpy as np
import safetensors.torch
import timm
import torch

from vrf_fast import Tracks
from vrf_fast.readers.vidor import write_vidor

BACKBONE = "test_resnet.r160_in1k"
WIDTH, HEIGHT = 160, 96


def save_backbone(path, seed=0):
    torch.manual_seed(seed)
    safetensors.torch.save_file(timm.create_model(BACKBONE).state_dict(), path)
    return path


def numbered(number):
    """The number's ten bits as bars across the top half, over a moving bar."""
    image = np.full((HEIGHT, WIDTH, 3), 40, np.uint8)
    image[: HEIGHT // 2] = (30 + 190 * (number >> np.arange(10) & 1)).repeat(WIDTH // 10)[:, None]
    image[HEIGHT // 2 :, (np.arange(24) + 2 * number) % WIDTH] = (200, 90, 40)
    return image


def number_of(image):
    assert image.shape == (HEIGHT, WIDTH, 3)
    bars = np.asarray(image)[HEIGHT // 4, WIDTH // 20 :: WIDTH // 10]
    assert np.ptp(bars, axis=1).max() < 40  # grey, so this is the top half
    return int((bars.mean(1) > 128) @ 2 ** np.arange(10))


def write_clip(
    path, images, codec="libx264", options=None, *, fps=30, stamps=None, rotation=0, mirror=False
):
    """`images` are as they are shown. `stamps` count in frames; `rotation` is anticlockwise."""
    with av.open(str(path), "w") as container:
        stream = None
        for number, shown in enumerate(images):
            image = np.ascontiguousarray(
                np.rot90(shown[:, :: -1 if mirror else 1], -rotation // 90)
            )
            if stream is None:
                stream = container.add_stream(codec, fps, options or {})
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
                stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
                if rotation or mirror:
                    stream.set_display_rotation(rotation, hflip=mirror)
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts = number if stamps is None else int(stamps[number])
            frame.time_base = Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def wandering(name, seed=0, *, length=40, scale=1, **changes):
    """A hand and two cups. The second cup is gone for the middle third."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 50, (3, 2)) + rng.integers(0, 2, (length, 3, 2)).cumsum(0) // 2
    there = np.ones((length, 3), bool)
    there[length // 3 : 2 * length // 3, 2] = False
    frame, track = np.nonzero(there)
    given = {
        "frames": frame,
        "ids": np.array([2, 5, 9])[track],
        "categories": {2: "hand", 5: "cup", 9: "cup"},
        "boxes": scale * np.concatenate([corners, corners + 30], -1)[there],
        "fps": 30,
        "frame_size": (scale * WIDTH, scale * HEIGHT),
        "relations": [(2, 5, "holding", 5 + 5 * seed, 30)],
        "name": name,
    }
    return Tracks(**given | changes)


def add_video(folder, name, seed=0):
    """Writes folder/tracks/NAME.json and folder/videos/NAME.mp4."""
    for part in ("tracks", "videos"):
        (folder / part).mkdir(exist_ok=True)
    write_vidor(folder / "tracks" / f"{name}.json", wandering(name, seed))
    write_clip(folder / "videos" / f"{name}.mp4", (numbered(100 * seed + n) for n in range(40)))
