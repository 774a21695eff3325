"""Chooses a model's categories, pairs, predicates and head from annotated tracks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product

from vrf_fast.config import NONE, PRESETS, ModelConfig, Vocabulary
from vrf_fast.errors import VrfError
from vrf_fast.tracks.names import Names, Renaming
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks

# Gaps rarer than this are taken for annotators' omissions: too few to learn `none` from.
RAREST_NONE = 1 / 200


def learn_vocabulary(
    videos: Sequence[Tracks], every: Fraction | None, rename: Mapping[str, str] | None = None
) -> Vocabulary:
    name = Renaming(rename)
    triples = set()
    for video in videos:
        category = dict(zip(video.ids.tolist(), map(name, video.categories), strict=True))
        triples |= {
            (category[subject], category[object_], name(predicate))
            for subject, object_, predicate, begin, end in video.relations
            if subject in category and object_ in category and begin < end
        }
    pairs = sorted({triple[:2] for triple in triples})
    predicates = {triple[2] for triple in triples}
    if not predicates - {NONE}:
        raise VrfError("the training videos have no relations to learn from")
    loosest = Vocabulary(
        categories=tuple(sorted({category for pair in pairs for category in pair})),
        pairs=tuple(pairs),
        predicates=tuple(sorted(predicates - {NONE})),
        multi_label=True,
        has_none=True,
    )

    config = ModelConfig(
        architecture=replace(PRESETS["compact"], history=1),
        vocabulary=loosest,
        every=every.as_integer_ratio() if every else None,
    )
    names, overlaps, gaps, labels = Names(loosest, rename), False, 0, 0
    for video in videos:
        tokens = Scene(video, config, names).plan().label_tokens
        overlaps |= bool((tokens.sum(1) > 1).any())
        gaps += int(tokens[:, -1].sum())
        labels += len(tokens)
    if not every:  # a clip names its own pair, and says nothing of the reverse one
        gaps, loosest = (
            0,
            replace(loosest, pairs=tuple(product(loosest.categories, loosest.categories))),
        )
    lone = len(loosest.predicates) == 1
    has_none = overlaps or lone or NONE in predicates or gaps > RAREST_NONE * labels
    return replace(loosest, multi_label=overlaps, has_none=has_none)
