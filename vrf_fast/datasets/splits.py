"""Splits by video, never by window: neighbouring windows are near copies of each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from vrf_fast.errors import VrfError
from vrf_fast.readers.dataset_file import PairClip
from vrf_fast.tracks.tracks import Tracks


def source_video(name: str) -> str:
    """ImageNet-VidVRD cuts one video into clips whose names differ in their last three digits."""
    return name[:-3] if re.fullmatch(r"ILSVRC\d{4}_[a-z]+_\d{8}", name) else name


def split_videos(
    videos: Sequence[Tracks], share: float, seed: int
) -> tuple[list[Tracks], list[Tracks]]:
    """Training and validation videos. The latter are `share` of the sources, and at least one."""
    sources = sorted({source_video(video.video) for video in videos})
    if len(sources) < 2:
        raise VrfError(
            "validation needs annotated videos from at least two sources; add one, or train "
            "without validation (--validation-share 0)"
        )
    count = min(max(round(share * len(sources)), 1), len(sources) - 1)
    held = set(np.random.default_rng(seed).permutation(sources)[:count].tolist())
    return (
        [video for video in videos if source_video(video.video) not in held],
        [video for video in videos if source_video(video.video) in held],
    )


def balanced(clips: Sequence[PairClip], share: float, rng: np.random.Generator) -> list[PairClip]:
    """Drops clips until no predicate is the target of more than `share` of them, if it can."""
    sizes = np.array([*Counter(map(_target, clips)).values()], int)
    cap = int(sizes.max(initial=0))
    while cap and cap > max(share * np.minimum(sizes, cap).sum(), sizes.min()):
        cap -= 1
    taken: Counter[str] = Counter()
    kept = []
    for i in rng.permutation(len(clips)):
        taken[_target(clips[i])] += 1
        if taken[_target(clips[i])] <= cap:
            kept.append(i)
    return [clips[i] for i in sorted(kept)]


def split_clips(
    clips: Sequence[PairClip], count: int, per_predicate: bool, rng: np.random.Generator
) -> tuple[list[PairClip], list[PairClip]]:
    """Training and test clips. A test video's clips beyond the count are in neither.

    Args:
        count: Test clips in all, or for each target predicate. Beyond one for each
            predicate, at most a quarter are taken.
    """
    groups = defaultdict(list)
    for clip in clips:
        groups[source_video(clip.video)].append(clip)
    sources = [groups[name] for name in rng.permutation(sorted(groups)).tolist()]
    sizes = Counter(map(_target, clips))
    test: dict[str, PairClip] = {}
    held: dict[int, None] = {}  # an ordered set of positions in `sources`

    def take(wanted: int, predicate: str | None = None) -> None:
        for at in [*held, *range(len(sources))]:
            for clip in sources[at]:
                if wanted > 0 and clip.name not in test and predicate in (None, _target(clip)):
                    test[clip.name], held[at], wanted = clip, None, wanted - 1

    for predicate, size in sorted(sizes.items(), key=lambda item: item[::-1]):
        if per_predicate:
            take(min(count, max(size // 4, 1)), predicate)
        elif len(test) < count:
            take(1, predicate)
    if not per_predicate:
        take(min(count, len(clips) // 4) - len(test))
    unseen = {source_video(clip.video) for clip in test.values()}
    return (
        [clip for clip in clips if source_video(clip.video) not in unseen],
        [clip for clip in clips if clip.name in test],
    )


def _target(clip: PairClip) -> str:
    return clip.key_frames[-1].predicate
