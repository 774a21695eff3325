"""How a model is trained. This file imports without PyTorch."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from vrf_fast.config import DEFAULT_EVERY, PRESETS, Architecture, check_every
from vrf_fast.errors import VrfError


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    architecture: Architecture = PRESETS["compact"]
    every: Fraction = DEFAULT_EVERY
    """Seconds between key frames."""
    epochs: int | None = None
    """The default is 15, or more for a small set."""
    patience: int | None = None
    """Epochs without a better validation loss that end training. The default is a third of them."""
    validation_share: float = 0.15
    """Of the videos. With 0, every video is trained on and the last epoch is kept."""
    batch_size: int = 256
    """Windows a step."""
    learning_rate: float | None = None
    """The peak. The default falls with the model's width."""
    weight_decay: float = 0.2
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
        check_every(self.every.as_integer_ratio())
        if not 0 <= self.seed < 2**63:
            raise VrfError(f"seed is {self.seed}; it must be from 0 to 2^63")
