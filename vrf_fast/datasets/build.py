"""Makes a dataset by the paper's protocol, holding one source video at a time."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict

import numpy as np

from vrf_fast.datasets.recipes import Counts, Recipe
from vrf_fast.datasets.runs import merged, run_key_frames
from vrf_fast.datasets.splits import balanced, split_clips
from vrf_fast.errors import VrfError, listing
from vrf_fast.readers.dataset_file import FORMAT_VERSION, Dataset, PairClip
from vrf_fast.tracks.names import Renaming
from vrf_fast.tracks.tracks import Relation, Tracks


def build_dataset(
    read: Callable[[], Iterable[Tracks]], recipe: Recipe, rename: Mapping[str, str] | None = None
) -> tuple[Dataset, dict[str, str]]:
    """The dataset, and what each rule did. `read` is called twice."""
    rules = _Rules(recipe, Renaming(rename))
    log = rules.learn_predicates(read())
    clips = sorted(itertools.chain.from_iterable(map(rules.clips, read())), key=lambda c: c.name)
    log |= rules.report()

    rng = np.random.default_rng(recipe.seed)
    kept = balanced(clips, recipe.balance, rng)
    log["balance"] = f"dropped {len(clips) - len(kept):,} clips"
    train, test = split_clips(kept, recipe.test_clips, recipe.split == "per-predicate", rng)
    surplus = len(kept) - len(train) - len(test)
    log["split"] = f"dropped {surplus:,} clips that share a source video with the test set"
    if not (train and test):
        steps = "; ".join(f"{rule}: {text}" for rule, text in log.items())
        raise VrfError(
            f"the rules leave {len(kept)} clips, too few to split by source video; lower --kinds "
            f"or add videos ({steps})"
        )
    return Dataset(FORMAT_VERSION, asdict(recipe), recipe.targets, train, test), log


def counts(dataset: Dataset) -> Counts:
    clips = dataset.train + dataset.test
    return Counts(
        len(clips),
        len(dataset.train),
        len(dataset.test),
        len({predicate for clip in clips for predicate in clip.predicates}),
        len({category for clip in clips for category in clip.categories}),
    )


class _Rules:
    def __init__(self, recipe: Recipe, name: Renaming) -> None:
        self._recipe, self._name = recipe, name
        self._spatial, self._invisible = (
            {*map(name, n)} for n in (recipe.spatial, recipe.invisible)
        )
        self._frequency: dict[str, int] = {}
        self._tally: Counter[str] = Counter()

    def learn_predicates(self, videos: Iterable[Tracks]) -> dict[str, str]:
        found: Counter[str] = Counter()
        sources: dict[str, str] = {}
        for video in videos:
            if video.name in sources:
                raise VrfError(f"{video.source}: {sources[video.name]} is of the same video")
            sources[video.name] = video.source
            found.update(relation.predicate for relation in self._relations(video))
        log = {"input": f"{len(sources):,} videos, {found.total():,} relations"}

        def drop(rule: str, unwanted: Iterable[str]) -> None:
            names = sorted(found.keys() & unwanted)
            count = sum(map(found.pop, names))
            log[rule] = f"dropped {count:,} relations" + f": {listing(names)}" * bool(names)

        drop("semantics", self._spatial)
        drop("visuality", self._invisible)
        least = self._recipe.rarest * found.total()
        drop("quantity", [predicate for predicate, count in found.items() if count < least])
        self._frequency = dict(found)
        return log

    def clips(self, video: Tracks) -> Iterator[PairClip]:
        recipe, tally = self._recipe, self._tally
        category = dict(zip(video.ids.tolist(), map(self._name, video.categories), strict=True))
        relations = (r for r in self._relations(video) if r.predicate in self._frequency)
        for pair, group in itertools.groupby(relations, lambda r: (r.subject, r.object)):
            tally["pairs"] += 1
            own = list(group)
            if len({relation.predicate for relation in own}) < recipe.kinds:
                continue
            tally["varied"] += 1
            keys = run_key_frames(video, own, self._frequency, recipe.per_run)
            if len(keys) < 2:
                tally["short"] += 1
                continue
            tally["long"] += len(keys) > recipe.longest
            keys = keys[: recipe.longest]
            tally["cut"] += len(keys) > (recipe.length or math.inf)
            yield PairClip(
                video.video,
                None if math.isnan(video.fps) else video.fps,
                video.frame_size,
                video.frame_count,
                pair,
                (category[pair[0]], category[pair[1]]),
                keys,
            ).last(recipe.length)

    def report(self) -> dict[str, str]:
        recipe, tally = self._recipe, self._tally
        log = {
            "kinds": f"kept {tally['varied']:,} of {tally['pairs']:,} pairs, with "
            f"{recipe.kinds} or more kinds of predicate",
            "key frames": f"dropped {tally['short']:,} pairs with fewer than two",
            "longest": f"cut {tally['long']:,} clips to their first {recipe.longest} key frames",
        }
        if recipe.length:
            log["length"] = f"cut {tally['cut']:,} clips to their last {recipe.length} key frames"
        return log

    def _relations(self, video: Tracks) -> list[Relation]:
        return merged([r._replace(predicate=self._verb(r.predicate)) for r in video.relations])

    def _verb(self, predicate: str) -> str:
        predicate = self._name(predicate)
        verb, _, place = predicate.partition("_")
        return verb if self._recipe.strip_places and place in self._spatial else predicate
