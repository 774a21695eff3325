"""Chooses a video's decoder, and checks one against the other."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from vrf_fast.devices import choose_device
from vrf_fast.errors import VrfError, blame, listing
from vrf_fast.features.identity import DECODERS
from vrf_fast.features.images import ImageFolder
from vrf_fast.features.pyav import PyavVideo
from vrf_fast.features.video import Video

# Of 255. The decoders' colour conversions alone differ by about 1.
_LARGEST_MEAN_DIFFERENCE = 4


def check_decoder(decoder: str) -> None:
    if decoder not in DECODERS:
        raise VrfError(f"the decoder is {decoder}; it must be one of {listing(DECODERS)}")
    if decoder == "dali" and not _has_dali():
        raise VrfError('DALI is not installed. In the vrf-fast folder, run: pip install ".[dali]"')


def open_on_cpu(path: Path) -> ImageFolder | PyavVideo:
    return ImageFolder(path) if path.is_dir() else PyavVideo(path)


def open_video(path: Path, decoder: str, device: torch.device) -> Video:
    """`auto` is DALI on a GPU, if it takes the file. On a CPU, PyAV is the faster."""
    check_decoder(decoder)
    file = open_on_cpu(path)
    if isinstance(file, ImageFolder):
        return file
    if decoder == "dali":
        return _through_dali(file, device)
    if decoder == "auto" and device.type == "cuda" and _has_dali():
        with suppress(VrfError):
            video = _through_dali(file, device)
            next(video.frames(np.zeros(1, np.int64)))  # only trying tells what this GPU refuses
            return video
    return file


def compare_decoders(path: Path) -> str:
    """Says how well DALI's frames match PyAV's, or raises if they do not."""
    check_decoder("dali")
    with blame(path):
        ours = PyavVideo(path)
        theirs = _through_dali(ours, choose_device())
        last = (ours.count or 1) - 1
        numbers = np.unique(np.linspace(0, last, 16).astype(np.int64))
        means, worst = [], 0
        for number, frame in zip(numbers.tolist(), theirs.frames(numbers), strict=True):
            near = np.arange(max(number - 1, 0), min(number + 1, last) + 1)
            others = dict(zip(near.tolist(), ours.frames(near), strict=True))
            if frame.shape != others[number].shape:
                raise VrfError(f"frame {number}: DALI's and PyAV's sizes differ")
            gaps = {n: (frame.cpu().float() - other).abs() for n, other in others.items()}
            mean = {n: gap.mean().item() for n, gap in gaps.items()}
            if mean[number] > min(_LARGEST_MEAN_DIFFERENCE, 1.25 * min(mean.values()) + 0.05):
                raise VrfError(
                    f"frame {number}: DALI's differs from PyAV's by {mean[number]:.1f} of 255 on "
                    f"average, and is nearest PyAV's frame {min(mean, key=mean.__getitem__)}; use "
                    "--decoder pyav"
                )
            means.append(mean[number])
            worst = max(worst, int(gaps[number].max()))
    return (
        f"{theirs.decoder} and pyav agree on {len(numbers)} of {last + 1} frames ({ours.codec}). "
        f"Their pixels differ by {np.mean(means):.2f} of 255 on average, and at most {worst}."
    )


def _has_dali() -> bool:
    return bool(find_spec("nvidia") and find_spec("nvidia.dali"))


def _through_dali(file: PyavVideo, device: torch.device) -> Video:
    from vrf_fast.features.dali import DaliVideo

    return DaliVideo(file, device)
