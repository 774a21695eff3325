"""Which detector suits a model, and what the model calls its classes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from vrf_fast.config import Vocabulary
from vrf_fast.errors import VrfError, listing
from vrf_fast.tracks.names import Renaming

# Both are under the Apache 2.0 licence.
DEFAULT_DETECTOR = "facebook/detr-resnet-50"
OPEN_DETECTOR = "google/owlvit-base-patch32"
# COCO's names, and those of VidVRD, VidOR and CAD-120.
_SYNONYMS = {
    "airplane": ("aircraft",),
    "boat": ("watercraft",),
    "bus": ("bus/truck",),
    "cat": ("domestic_cat",),
    "cell_phone": ("cellphone",),
    "couch": ("sofa",),
    "cow": ("cattle", "cattle/cow"),
    "dining_table": ("table",),
    "sheep": ("sheep/goat",),
    "sports_ball": ("ball", "ball/sports_ball"),
    "truck": ("bus/truck",),
    "tv": ("screen/monitor",),
}


def categories_for(
    classes: Iterable[str], vocabulary: Vocabulary | None, rename: Mapping[str, str] | None
) -> dict[str, str]:
    """The category of each class that is kept: with a vocabulary, those that it knows."""
    renamed = Renaming(rename)
    found = {name: renamed(name) for name in classes}
    if vocabulary is None:
        return found
    known: dict[str, str] = {}
    for name, category in found.items():
        joined = category.replace(" ", "_")
        for candidate in category, joined, *_SYNONYMS.get(joined, ()):
            if candidate in vocabulary.categories:
                known.setdefault(name, candidate)
    return known


def check_shares_a_pair(categories: Iterable[str], vocabulary: Vocabulary) -> None:
    have = set(categories)
    if not any({*pair} <= have for pair in vocabulary.pairs):
        pairs = listing(map("-".join, vocabulary.pairs), 12)
        raise VrfError(
            f"its classes make none of the model's pairs ({pairs}). "
            f"Rename them with --map, or pass --detector {OPEN_DETECTOR}"
        )


def main_subject(vocabulary: Vocabulary) -> str:
    """The category that acts in the most pairs. A detector that lacks it is of little use."""
    return Counter(subject for subject, _ in vocabulary.pairs).most_common(1)[0][0]


def prompt(category: str) -> str:
    """For an open-vocabulary detector."""
    return (
        "a photo of a " + "human " * (category in ("hand", "head")) + re.sub("[_-]", " ", category)
    )
