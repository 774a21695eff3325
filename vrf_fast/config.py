"""What a model is made of, apart from its weights."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from vrf_fast import _core
from vrf_fast.errors import VrfError, listing

Feature = Literal["visual", "semantic", "geometry", "motion", "scene"]
FEATURES: tuple[Feature, ...] = get_args(Feature)
DEVICES = ("cpu", "cuda")
PRECISIONS = ("fp32", "int8")
NONE = "none"
DEFAULT_EVERY = Fraction(1, 3)
MAX_NAMES = _core.MAX_NAMES


def canonical(name: str) -> str:
    """The form in which category and predicate names are compared and stored."""
    return name.strip().lower()


def check_device(device: str) -> str:
    if device not in DEVICES:
        raise VrfError(f"the device is {device}; it must be one of {listing(DEVICES)}")
    return device


def check_every(every: tuple[int, int]) -> None:
    if not all(0 < part < 2**31 for part in every) or Fraction(*every) < Fraction(1, 1000):
        raise VrfError("`every` must be a simple fraction such as 1/3, and at least 1/1000 s")


@dataclass(frozen=True, kw_only=True)
class Architecture:
    features: tuple[Feature, ...]
    d_graph: int
    d_model: int
    d_feed_forward: int
    heads: int
    d_semantic: int
    d_visual: int = 1536
    encoder_layers: int = 1
    decoder_layers: int = 1
    history: int = 10
    horizon: int = 5

    def __post_init__(self) -> None:
        for name, limit in _core.LIMITS.items():
            if not 1 <= getattr(self, name) <= limit:
                raise VrfError(f"{name} is {getattr(self, name)}; it must be from 1 to {limit}")
        if self.d_model % self.heads:
            raise VrfError(f"{self.heads} heads do not divide a d_model of {self.d_model}")
        if not self.features or not set(self.features) <= set(FEATURES):
            raise VrfError(f"the features must be one or more of {listing(FEATURES)}")


PRESETS = {
    "compact": Architecture(
        features=("semantic", "geometry", "motion", "scene"),
        d_graph=64,
        d_model=64,
        d_feed_forward=128,
        heads=4,
        d_semantic=16,
    ),
    "paper": Architecture(
        features=("visual", "semantic", "geometry"),
        d_graph=512,
        d_model=256,
        d_feed_forward=1024,
        heads=32,
        d_semantic=300,
    ),
}


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    categories: tuple[str, ...]
    pairs: tuple[tuple[str, str], ...]
    """The subject and object categories that are forecast."""
    predicates: tuple[str, ...]
    """Without `none`."""
    multi_label: bool
    """Whether several predicates can hold at once: sigmoids, not a softmax."""
    has_none: bool
    """Whether a pair can have no predicate."""

    def __post_init__(self) -> None:
        for kind, names in (("categories", self.categories), ("predicates", self.predicates)):
            if not 1 <= len(names) <= MAX_NAMES:
                raise VrfError(f"there are {len(names)} {kind}; a model takes 1 to {MAX_NAMES}")
            if len(set(names)) < len(names) or any(name != canonical(name) for name in names):
                raise VrfError(f"the {kind} must be distinct lower-case names")
        if NONE in self.predicates:
            raise VrfError(f"'{NONE}' cannot be the name of a predicate")
        if not self.pairs or not {name for pair in self.pairs for name in pair} <= {
            *self.categories
        }:
            raise VrfError("the pairs must be made of the categories")

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of a forecast's probabilities."""
        return self.predicates + (NONE,) * (self.has_none and not self.multi_label)

    def pair_matrix(self) -> NDArray[np.bool_]:
        number = {name: i for i, name in enumerate(self.categories)}
        matrix = np.zeros((len(number), len(number)), bool)
        for subject, object_ in self.pairs:
            matrix[number[subject], number[object_]] = True
        return matrix


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    architecture: Architecture
    vocabulary: Vocabulary
    every: tuple[int, int] | None
    """Seconds between key frames, as numerator and denominator. None if clips bring their own."""
    backbone: str | None = None
    """What made the visual features."""

    def __post_init__(self) -> None:
        if self.every:
            check_every(self.every)

    @property
    def period(self) -> Fraction | None:
        return Fraction(*self.every) if self.every else None

    def seconds_ahead(self) -> NDArray[np.float64]:
        """One for each step, or NaN without `every`."""
        steps = np.arange(self.architecture.horizon + 1, dtype=np.float64)
        return steps * self.every[0] / self.every[1] if self.every else steps * np.nan

    def step_names(self) -> list[str]:
        later = list(enumerate(self.seconds_ahead()))[1:]
        return ["now", *(f"+{s:.2f} s" if self.every else f"+{step}" for step, s in later)]

    def rules(self) -> _core.Rules:
        words = self.vocabulary
        return _core.Rules(
            history=self.architecture.history,
            predicates=len(words.predicates),
            pairs=words.pair_matrix(),
            multi_label=words.multi_label,
            has_none=words.has_none,
        )
