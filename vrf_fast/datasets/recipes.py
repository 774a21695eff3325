"""The rules of the paper's sections 4.1 and 4.2, and their values for each source."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from vrf_fast.errors import VrfError

SPLITS = "random", "per-predicate"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """docs/paper.md explains each rule. They apply in this order."""

    spatial: tuple[str, ...] = ()
    strip_places: bool = False
    invisible: tuple[str, ...] = ()
    rarest: float = 0.01
    kinds: int = 4
    per_run: int = 2
    longest: int = 30
    length: int | None = None
    balance: float = 0.25
    split: Literal["random", "per-predicate"] = "random"
    test_clips: int = 400
    targets: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        least = {"kinds": 1, "per_run": 1, "longest": 2, "length": 2, "test_clips": 1, "targets": 1}
        for name, bound in (least | {"seed": 0}).items():
            if (value := getattr(self, name)) is not None and value < bound:
                raise VrfError(f"{name} is {value}; it must be at least {bound}")
        for name in ("rarest", "balance"):
            if not 0 <= getattr(self, name) <= 1:
                raise VrfError(f"{name} is {getattr(self, name)}; it must be from 0 to 1")


class Counts(NamedTuple):
    clips: int
    train: int
    test: int
    predicates: int
    categories: int


_PLACES = "above", "away", "behind", "beneath", "inside", "next_to"
RECIPES = {
    "vrf-vidor": Recipe(
        spatial=(*_PLACES, "in_front_of", "towards"), invisible=("shout_at", "speak_to")
    ),
    "vrf-ag": Recipe(
        spatial=("above", "behind", "beneath", "in", "in_front_of", "on_the_side_of"),
        invisible=("looking_at", "not_looking_at", "other_relationship", "unsure"),
        split="per-predicate",
        test_clips=50,
    ),
    "vidvrd": Recipe(
        spatial=(
            *(*_PLACES, "front", "left", "past", "right", "toward", "with"),
            *("faster", "larger", "taller"),
        ),
        strip_places=True,
    ),
}
# Its Table 1 gives VRF-VidOR 1,723 clips, and its text 1,523 + 400.
PAPER_COUNTS = {
    "vrf-vidor": Counts(1923, 1523, 400, 35, 64),
    "vrf-ag": Counts(13447, 12797, 650, 13, 30),
}
