"""The counts behind the paper's Figures 2 to 5."""

import itertools
from collections import Counter
from collections.abc import Sequence

from vrf_fast.readers.dataset_file import Dataset
from vrf_fast.text import columns


class Statistics:
    """Attributes:
    categories: Tracks of each category.
    predicates: Runs of each predicate.
    lengths: Clips of each number of key frames.
    transitions: How often a run of one predicate gave way to another.
    interactions: Runs of each predicate with each category of object.
    """

    def __init__(self, dataset: Dataset) -> None:
        clips = dataset.train + dataset.test
        runs = [[name for name, _ in itertools.groupby(clip.predicates)] for clip in clips]
        self.categories = Counter(name for clip in clips for name in clip.categories)
        self.predicates = Counter(itertools.chain.from_iterable(runs))
        self.lengths = Counter(len(clip.key_frames) for clip in clips)
        self.transitions = Counter(step for own in runs for step in itertools.pairwise(own))
        self.interactions = Counter(
            (name, clip.categories[1])
            for clip, own in zip(clips, runs, strict=True)
            for name in own
        )

    def __str__(self) -> str:
        tables: dict[tuple[str, str], Sequence[tuple[object, int]]] = {
            ("category", "tracks"): self.categories.most_common(),
            ("predicate", "runs"): self.predicates.most_common(),
            ("key frames", "clips"): sorted(self.lengths.items()),
            ("commonest transitions", "count"): [
                (" > ".join(step), n) for step, n in self.transitions.most_common(20)
            ],
            ("commonest interactions", "runs"): [
                (" ".join(pair), n) for pair, n in self.interactions.most_common(20)
            ],
        }
        return "\n\n".join(
            columns([heads, *([str(name), f"{count:,}"] for name, count in rows)])
            for heads, rows in tables.items()
        )
