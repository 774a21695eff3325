"""A folder of images as a video."""

import itertools
import re
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps

from vrf_fast.errors import VrfError, blame
from vrf_fast.features.find import image_files
from vrf_fast.features.video import Frames, Video


class ImageFolder(Video):
    """Frame 0 is the image with the lowest number in its name."""

    decoder = "images"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        numbered = sorted((_number(file), file) for file in image_files(path))
        for (a, first), (b, second) in itertools.pairwise(numbered):
            if b != a + 1:
                raise VrfError(
                    f"its images must be numbered in turn, but {second.name} follows {first.name}"
                )
        if numbered and numbered[0][0] > 1:
            raise VrfError(f"its images must be numbered from 0 or 1, not {numbered[0][1].name}")
        self._files, self.count = [file for _, file in numbered], len(numbered)

    def _decode(self, numbers: NDArray[np.int64]) -> Frames:
        for number in numbers.tolist():
            yield torch.from_numpy(_read(self._files[number]))


def _number(file: Path) -> int:
    numbers = re.findall(r"\d+", file.stem)
    if not numbers:
        raise VrfError(f"the image {file.name} has no frame number in its name")
    return int(numbers[-1])


def _read(file: Path) -> NDArray[np.uint8]:
    with blame(file.name):
        try:
            with Image.open(file, formats=["JPEG", "PNG", "BMP", "WEBP", "TIFF"]) as image:
                if image.mode.startswith(("I", "F")):
                    raise VrfError("it has more than 8 bits a pixel of grey; save it as 8-bit")
                return np.array(ImageOps.exif_transpose(image).convert("RGB"))
        except Image.DecompressionBombError as error:
            raise VrfError(str(error)) from None
