from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The structured arrays here are the structs of csrc/scene and csrc/include.
KEY_FRAME: np.dtype[np.void]
SIGHTING: np.dtype[np.void]
INTERVAL: np.dtype[np.void]
CROP: np.dtype[np.void]
FOREIGN_PREDICATE: int
NONE_PREDICATE: int
MAX_DIAGONALS: float
MAX_SECONDS: float
BOX: np.dtype[np.void]
RELATION: np.dtype[np.void]
LIVE_CROP: np.dtype[np.void]
MAX_LIVE_TRACKS: int
FORMAT_VERSION: int
NO_CLOCK: str
MAX_NAMES: int
LIMITS: dict[str, int]

def tick(
    seconds: NDArray[np.float64], numerator: int, denominator: int, /
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def frame_diagonal(width: float, height: float, /) -> float: ...
def instruction_sets() -> list[str]: ...
def choose_instruction_set(name: str, /) -> str: ...

class Rules:
    def __init__(
        self,
        history: int,
        predicates: int,
        pairs: NDArray[np.bool_],
        multi_label: bool,
        has_none: bool,
    ) -> None: ...

class Recording:
    def __init__(
        self,
        rules: Rules,
        key_frames: NDArray[np.void],
        sightings: NDArray[np.void],
        intervals: NDArray[np.void],
        track_names: Sequence[str],
        /,
    ) -> None: ...
    def look(self, crops: NDArray[np.void], stop: int, /) -> None: ...
    @property
    def paused(self) -> bool: ...
    def plan(self, size: int, keep_labels: bool) -> dict[str, Any]: ...

class Windows:
    def __init__(
        self,
        rules: Rules,
        visual_width: int,
        boxes: ArrayLike,
        categories: ArrayLike,
        diagonal: float,
        present: ArrayLike | None,
        labels: ArrayLike | None,
        visual: ArrayLike | None,
        /,
    ) -> None: ...
    def __len__(self) -> int: ...
    @property
    def visual(self) -> NDArray[np.float32] | None: ...
    def plan(self, begin: int, end: int, /) -> dict[str, Any]: ...

class Config:
    def __init__(
        self,
        rules: Rules,
        horizon: int,
        d_graph: int,
        d_model: int,
        d_feed_forward: int,
        heads: int,
        encoder_layers: int,
        decoder_layers: int,
        d_visual: int,
        d_semantic: int,
        geometry: bool,
        motion: bool,
        scene: bool,
    ) -> None: ...

class Weights:
    def __init__(
        self,
        config: Config,
        tensors: Mapping[str, NDArray[np.float32]],
        instruction_set: str,
        int8: bool,
        /,
    ) -> None: ...

class Session:
    def __init__(self, weights: Weights, threads: int, /) -> None: ...
    def forecast(
        self,
        recording: Recording,
        visual: NDArray[np.floating] | None,
        limit: int,
        rollout: bool,
        /,
    ) -> tuple[NDArray[np.void], NDArray[np.float32]]: ...
    def forecast_windows(self, windows: Windows, /) -> NDArray[np.float32]: ...
    @property
    def multiply_adds(self) -> int: ...

class Stream:
    def __init__(
        self,
        weights: Weights,
        numerator: int,
        denominator: int,
        width: float,
        height: float,
        max_tracks: int,
        threads: int,
        /,
    ) -> None: ...
    def is_key_frame(self, seconds: float, /) -> bool: ...
    def update(
        self,
        seconds: float,
        boxes: NDArray[np.void],
        relations: NDArray[np.void],
        all_relations: bool,
        crops: NDArray[np.void],
        visual: NDArray[np.floating],
        /,
    ) -> tuple[NDArray[np.void], NDArray[np.float32], bool, bool]: ...
    @property
    def multiply_adds(self) -> int: ...
    def reset(self) -> None: ...
    def live_ids(self) -> list[int]: ...
