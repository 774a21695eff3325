"""A stream's forecasts at one key frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrf_fast.config import ModelConfig, canonical
from vrf_fast.errors import VrfError, listing
from vrf_fast.tracks.tracks import TrackId


class LiveForecasts:
    """One forecast for each pair, by subject and then object: rising integer ids, or string ids in
    the order that they appeared.

    Attributes:
        probabilities: (pair, step, predicate). Step 0 is now.
        restarted: There is no history: this is the first, or follows a pause or a jump back.
        slow: Frames keep coming too seldom to fill the key frames, so the model sees no motion.
    """

    def __init__(
        self,
        time: float,
        probabilities: NDArray[np.float32],
        subject_id: NDArray[Any],
        object_id: NDArray[Any],
        restarted: bool,
        slow: bool,
        pairs: NDArray[np.void],
        config: ModelConfig,
    ) -> None:
        self.time, self.probabilities = time, probabilities
        self.subject_id, self.object_id = subject_id, object_id
        self.restarted, self.slow = restarted, slow
        self._pairs, self._config = pairs, config

    def __len__(self) -> int:
        return len(self.probabilities)

    def __bool__(self) -> bool:
        """True even with no pairs, so that `if result:` asks whether this is a key frame."""
        return True

    def __repr__(self) -> str:
        return f"<LiveForecasts at {self.time} s: probabilities {self.probabilities.shape}>"

    @property
    def predicates(self) -> tuple[str, ...]:
        return self._config.vocabulary.outputs

    @property
    def seconds_ahead(self) -> NDArray[np.float64]:
        """One for each step."""
        return self._config.seconds_ahead()

    @property
    def subject(self) -> NDArray[np.str_]:
        """The model's name for the subject's category."""
        return np.take(self._config.vocabulary.categories, self._pairs["subject"])

    @property
    def object(self) -> NDArray[np.str_]:
        return np.take(self._config.vocabulary.categories, self._pairs["object"])

    @property
    def seconds_since_seen(self) -> NDArray[np.float64]:
        """Since the last key frame with both boxes: 0 unless the pair is occluded."""
        return self._pairs["seconds_since_seen"]

    @property
    def key_frames_seen(self) -> NDArray[np.int32]:
        """Of the last H key frames, those with both boxes."""
        return self._pairs["key_frames_seen"]

    def pair(self, subject_id: TrackId, object_id: TrackId) -> NDArray[np.float32] | None:
        """(step, predicate), or None if this pair has no forecast."""
        found = self.probabilities[(self.subject_id == subject_id) & (self.object_id == object_id)]
        return found[0] if len(found) else None

    def likeliest(
        self, subject_id: TrackId, object_id: TrackId, *, step: int = 0
    ) -> tuple[str, float] | None:
        """A predicate and its probability, or None if this pair has no forecast."""
        if not 0 <= step <= (last := self._config.architecture.horizon):
            raise VrfError(f"the step is {step}; it must be from 0 to {last}")
        if (steps := self.pair(subject_id, object_id)) is None:
            return None
        return self.predicates[steps[step].argmax()], float(steps[step].max())

    def seconds_until(
        self, subject_id: TrackId, object_id: TrackId, predicate: str, threshold: float = 0.5
    ) -> float | None:
        """Until the first step where the probability reaches `threshold`. None if none does."""
        if canonical(predicate) not in self.predicates:
            raise VrfError(f"the model lacks '{predicate}'; it knows {listing(self.predicates)}")
        if (steps := self.pair(subject_id, object_id)) is None:
            return None
        reached = steps[:, self.predicates.index(canonical(predicate))] >= threshold
        return float(self.seconds_ahead[reached.argmax()]) if reached.any() else None
