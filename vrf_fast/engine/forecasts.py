"""The result of forecasting one video, or a part of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrf_fast.tracks.scene import Scene


@dataclass(frozen=True, repr=False, eq=False)
class Forecasts:
    """One forecast for each pair at each key frame, ordered by frame, subject id and object id."""

    probabilities: NDArray[np.float32]
    """(forecast, step, predicate). Step 0 is now."""
    scene: Scene
    windows: NDArray[np.void]
    """Each forecast's `key_frame`, `subject`, `object` and `seen`, as positions in the scene."""

    @staticmethod
    def joined(chunks: Sequence["Forecasts"]) -> "Forecasts":
        if len(chunks) == 1:
            return chunks[0]
        probabilities = np.concatenate([chunk.probabilities for chunk in chunks])
        return Forecasts(
            probabilities, chunks[0].scene, np.concatenate([c.windows for c in chunks])
        )

    def __len__(self) -> int:
        return len(self.probabilities)

    def __repr__(self) -> str:
        return f"<Forecasts of {self.video!r}: probabilities {self.probabilities.shape}>"

    @property
    def video(self) -> str:
        return self.scene.tracks.name

    @property
    def predicates(self) -> tuple[str, ...]:
        return self.scene.config.vocabulary.outputs

    @property
    def seconds_ahead(self) -> NDArray[np.float64]:
        """One for each step."""
        return self.scene.config.seconds_ahead()

    @property
    def frame(self) -> NDArray[np.int64]:
        return self.scene.key_frames.frames.take(self.windows["key_frame"])

    @property
    def time(self) -> NDArray[np.float64]:
        return self.scene.tracks.time_of(self.frame)

    @property
    def seconds_since_seen(self) -> NDArray[np.float64]:
        """Since the last key frame with both boxes: 0 unless the pair is occluded."""
        seen = self.scene.key_frames.frames.take(self.windows["seen"])
        return (self.time - self.scene.tracks.time_of(seen)).round(9)

    @property
    def subject_id(self) -> NDArray[Any]:
        return self.scene.tracks.ids.take(self.windows["subject"])

    @property
    def object_id(self) -> NDArray[Any]:
        return self.scene.tracks.ids.take(self.windows["object"])

    @property
    def subject(self) -> NDArray[np.str_]:
        """The model's name for the subject's category."""
        return self._category("subject")

    @property
    def object(self) -> NDArray[np.str_]:
        return self._category("object")

    def _category(self, role: str) -> NDArray[np.str_]:
        names = np.array(self.scene.config.vocabulary.categories)
        return names.take(self.scene.categories.take(self.windows[role]))
