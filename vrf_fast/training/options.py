"""How a model is trained. This file imports without PyTorch."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from vrf_fast.config import PRESETS, Architecture, check_every
from vrf_fast.errors import VrfError, listing


class Recipe(NamedTuple):
    batch_size: int
    learning_rate: float | None
    """None for one that falls with the model's width."""
    halving: bool
    """Halve the rate when validation stalls, in place of a warm-up and a linear decay."""
    weight_decay: float
    average_decay: float
    motion_weight: float
    """Of the side task."""
    augment: bool
    muon: bool
    """For the hidden matrices. The other weights always have AdamW."""
    epochs: int = 25
    names_factor: float = 1
    """On the rate of the weights that belong to a category or a predicate."""


RECIPES = {
    "default": Recipe(256, None, False, 0.2, 0.99, 1.5, True, True),
    "paper": Recipe(16, 5e-5, True, 0, 0, 0, False, False),
}
# New names must be learnt from nothing, while the rest should move little.
FINE_TUNING: dict[str, Any] = {
    "batch_size": 64,
    "learning_rate": 0.001,
    "names_factor": 30,
    "epochs": 15,
}


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    architecture: Architecture = PRESETS["compact"]
    start: str | Path | None = None
    """A model to fine-tune. It decides the architecture."""
    recipe: str = "default"
    every: Fraction | None = None
    """Seconds between key frames. The default is that of `start`, or else 1/3."""
    epochs: int | None = None
    """The default is 25 (15 with `start`), or more for a small set."""
    patience: int | None = None
    """Epochs without a better validation loss that end training. The default is a third of them."""
    validation_share: float = 0.15
    """Of the videos. With 0, every video is trained on and the last epoch is kept."""
    batch_size: int | None = None
    """Windows a step. For this and the next two, the default is the recipe's."""
    learning_rate: float | None = None
    weight_decay: float | None = None
    seed: int = 0
    events: tuple[str, ...] = ()
    """The predicates that event mAP averages over. The default is all."""
    rename: dict[str, str] = field(default_factory=dict)
    word_vectors: Path | None = None
    """A word2vec or GloVe file that the category embeddings start from."""
    memory_gb: float = 2
    """For visual features. More than fit are read a part at a time."""

    def __post_init__(self) -> None:
        for name in ("epochs", "patience", "batch_size"):
            if getattr(self, name) is not None and getattr(self, name) < 1:
                raise VrfError(f"{name} is {getattr(self, name)}; it must be at least 1")
        if not 0 <= self.validation_share < 1:
            raise VrfError(f"validation_share is {self.validation_share}; it must be in [0, 1)")
        if self.learning_rate is not None and not 0 < self.learning_rate < 1:
            raise VrfError(f"learning_rate is {self.learning_rate}; it must be between 0 and 1")
        if not self.memory_gb > 0:
            raise VrfError(f"memory_gb is {self.memory_gb}; it must be above 0")
        if self.word_vectors and "semantic" not in self.architecture.features:
            raise VrfError("word vectors need the `semantic` feature")
        if self.word_vectors and self.start:
            raise VrfError("a model that is fine-tuned has its own category vectors")
        if self.recipe not in RECIPES:
            raise VrfError(f"the recipe is {self.recipe}; it must be one of {listing(RECIPES)}")
        if self.every is not None:
            check_every(self.every.as_integer_ratio())
        if not 0 <= self.seed < 2**63:
            raise VrfError(f"seed is {self.seed}; it must be from 0 to 2^63")

    def resolved(self) -> Recipe:
        """The recipe, with these options' changes."""
        given = {n: getattr(self, n) for n in ("batch_size", "learning_rate", "weight_decay")}
        recipe = RECIPES[self.recipe]
        if self.start and self.recipe == "default":
            recipe = recipe._replace(**FINE_TUNING)
        return recipe._replace(**{n: v for n, v in given.items() if v is not None})

    def peak_rate(self, d_model: int) -> float:
        return self.resolved().learning_rate or 0.4 / max(d_model, 32)
