"""A video as one model sees it: key frames, known categories, and the pairs that they make."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrf_fast import _core
from vrf_fast.config import ModelConfig
from vrf_fast.errors import VrfError, blame
from vrf_fast.tracks.key_frames import KeyFrames, key_frames_of
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.tracks.visual import VisualFeatures, check_visual

_BLOCK_CROPS = 2048


@dataclass(frozen=True)
class Plan:
    """Some key frames' work, as arrays of the structs in csrc/scene/plan.h."""

    nodes: NDArray[np.void]
    links: NDArray[np.void]
    unions: NDArray[np.void]
    windows: NDArray[np.void]
    window_links: NDArray[np.int64]
    window_tokens: NDArray[np.uint8]
    labels: NDArray[np.void]
    label_tokens: NDArray[np.uint8]
    first_node: int
    first_link: int
    oldest_node: int
    oldest_window_link: int

    @property
    def node_boxes(self) -> NDArray[np.float32]:
        """(nodes, 9)"""
        return self.nodes["boxes"][:, None].view(np.float32)


class Scene:
    """Attributes:
    categories: Each track's category number, or -1 if it is skipped.
    sightings: The key frames' boxes, as the core takes them.
    visual: The features whose rows a plan names, if the model uses any.
    """

    def __init__(
        self,
        tracks: Tracks,
        config: ModelConfig,
        names: Names,
        *,
        ignore_labels: bool = False,
        key_frames: KeyFrames | None = None,
    ) -> None:
        self.tracks, self.config = tracks, config
        if config.every and tracks.key_frames is not None:
            raise VrfError(
                f"{tracks.source}: it has its own key frames, and the model takes one every "
                f"{config.period} s; use a model that was trained on such a dataset"
            )
        self.key_frames = key_frames or key_frames_of(tracks, config.period)
        self.categories = names.categories(tracks)

        rows, key_frame = self.key_frames.locate(tracks.frames)
        known = self.categories[tracks.track[rows]] >= 0
        rows, self._key_frame = rows[known], key_frame[known]
        self.sightings = table(
            _core.SIGHTING,
            track=tracks.track[rows],
            category=self.categories[tracks.track[rows]],
            box=tracks.boxes[rows] / tracks.diagonal,
        )
        self._intervals = np.empty(0, _core.INTERVAL) if ignore_labels else self._relate(names)
        self.visual: VisualFeatures | None = None
        if "visual" in config.architecture.features:
            with blame(tracks.source):
                self.visual, self._crops = self._look()

    def keep_sightings(self, kept: NDArray[np.bool_]) -> None:
        self.sightings, self._key_frame = self.sightings[kept], self._key_frame[kept]

    def count_pairs(self) -> int:
        """Over all key frames, without planning them. Occlusions add a few forecasts to this."""
        used, category = np.unique(self.sightings["category"], return_inverse=True)
        allowed = self.config.vocabulary.pair_matrix()[np.ix_(used, used)].astype(np.float64)
        size = len(self.key_frames.frames), len(used)
        counts = np.bincount(
            self._key_frame * len(used) + category, minlength=size[0] * size[1]
        ).reshape(size)
        return int((counts @ allowed * counts).sum() - allowed.diagonal()[category].sum())

    def plan(self) -> Plan:
        recording = self._recording()
        if self.visual:
            recording.look(self._crops, len(self.key_frames.frames))
        with blame(self.tracks.source):
            return Plan(**recording.plan(sys.maxsize, keep_labels=True))

    def blocks(self) -> Iterator[tuple[_core.Recording, NDArray[np.floating] | None]]:
        """One recording, at least once, with the visual features that it needs until it pauses."""
        recording = self._recording()
        if not self.visual:
            yield recording, None
            return
        key_frame = self._crops["key_frame"]
        stops = np.union1d(key_frame[_BLOCK_CROPS::_BLOCK_CROPS], [len(self.key_frames.frames)])
        blocks = np.split(self._crops, np.searchsorted(key_frame, stops[:-1]))
        for block, stop in zip(blocks, stops.tolist(), strict=True):
            crops = block[np.argsort(block["row"])]
            vectors = self.visual.read(crops["row"].astype(np.intp))
            crops["row"] = np.arange(len(crops))
            recording.look(crops, stop)
            yield recording, vectors

    def _recording(self) -> _core.Recording:
        frames, slots = self.key_frames
        ends = np.searchsorted(self._key_frame, np.arange(len(frames)), "right")
        return _core.Recording(
            self.config.rules(),
            table(_core.KEY_FRAME, frame=frames, slot=slots, sighting_end=ends),
            self.sightings,
            self._intervals,
            list(map(str, self.tracks.ids.tolist())),
        )

    def _relate(self, names: Names) -> NDArray[np.void]:
        ids = self.tracks.ids[self.categories >= 0].tolist()
        track = dict(zip(ids, np.flatnonzero(self.categories >= 0).tolist(), strict=True))
        # A skipped track's relation, as an empty interval, still shows that the video is annotated.
        rows = np.array(
            [
                (begin, end, track[subject], track[object_], names.predicate(predicate))
                if subject in track and object_ in track
                else (0, 0, 0, 0, names.predicate(predicate))
                for subject, object_, predicate, begin, end in self.tracks.relations
            ],
            np.int64,
        ).reshape(-1, 5)
        # Labels in another vocabulary say nothing of the model's predicates, not even `none`.
        if not track or (rows[:, 4] == _core.FOREIGN_PREDICATE).all():
            rows = rows[:0]
        begin, end = np.searchsorted(self.key_frames.frames, rows[:, :2]).T
        return table(_core.INTERVAL, begin=begin, end=end, statement=rows[:, 2:])

    def _look(self) -> tuple[VisualFeatures, NDArray[np.void]]:
        visual = self.tracks.visual
        if visual is None:
            raise VrfError("the model needs visual features, and these tracks have none")
        check_visual(visual, self.config)
        ids = self.tracks.ids
        if not np.isin(visual.ids, ids).all():
            raise VrfError("the visual features name a track that the tracks lack")
        rows, key_frame = self.key_frames.locate(visual.frames)
        low, high = np.sort(np.searchsorted(ids, visual.ids[rows]), axis=1).T
        crops = table(_core.CROP, key_frame=key_frame, low=low, high=high, row=rows)
        return visual, crops[np.argsort(key_frame, kind="stable")]


def table(dtype: np.dtype[np.void], **columns: NDArray[Any] | list[int]) -> NDArray[np.void]:
    """An array of one of the core's structs."""
    rows = np.empty(len(next(iter(columns.values()))), dtype)
    for name, column in columns.items():
        rows[name] = column
    return rows
