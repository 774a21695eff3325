"""What made some features. This file imports without the `video` extra."""

from typing import NamedTuple

from vrf_fast.errors import VrfError

DEFAULT_BACKBONE = "inception_resnet_v2.tf_in1k"
POOLINGS = ("crop", "roi")
DECODERS = ("auto", "dali", "pyav")


class Identity(NamedTuple):
    """Features are comparable only if all three are equal. A model stores them as one string."""

    backbone: str
    pooling: str
    weights: str
    """A digest of the backbone's weights."""

    def __str__(self) -> str:
        return "/".join(self)

    @staticmethod
    def parse(text: str) -> "Identity":
        parts = text.split("/")
        if len(parts) != 3 or parts[1] not in POOLINGS:
            raise VrfError(f"the model's features ({text}) were not made by `vrf extract`")
        return Identity(*parts)
