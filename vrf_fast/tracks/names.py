"""Matches an input's category and predicate names to a model's."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from vrf_fast import _core
from vrf_fast.config import NONE, Vocabulary, canonical
from vrf_fast.errors import VrfError, listing
from vrf_fast.tracks.tracks import Tracks


class Renaming:
    """Gives a name's canonical form, after the user's replacements."""

    def __init__(self, replacements: Mapping[str, str] | None = None) -> None:
        self.replacements = {
            canonical(old): canonical(new) for old, new in (replacements or {}).items()
        }

    def __call__(self, name: str) -> str:
        name = canonical(name)
        return self.replacements.get(name, name)


class Names:
    """Numbers the names of any number of inputs, and keeps count of those it could not."""

    def __init__(self, vocabulary: Vocabulary, rename: Mapping[str, str] | None = None) -> None:
        self._vocabulary, self._rename = vocabulary, Renaming(rename)
        self._categories = {name: i for i, name in enumerate(vocabulary.categories)}
        self._predicates = {name: i for i, name in enumerate(vocabulary.predicates)}
        self._predicates[NONE] = _core.NONE_PREDICATE
        self._skipped: Counter[str] = Counter()
        self._foreign: Counter[str] = Counter()
        self._any_known = False
        self._sources: list[str] = []
        for old, new in self._rename.replacements.items():
            if new not in self._categories and new not in self._predicates:
                raise VrfError(
                    f"cannot map {old} to {new}, which the model does not know. Its categories "
                    f"are {listing(vocabulary.categories)}; its predicates are "
                    f"{listing(vocabulary.outputs)}"
                )

    def categories(self, tracks: Tracks) -> NDArray[np.int32]:
        """Each track's category number, or -1."""
        self._sources.append(tracks.source)
        names = list(map(self._rename, tracks.categories))
        self._skipped.update(name for name in names if name not in self._categories)
        numbers = np.array([self._categories.get(name, -1) for name in names], np.int32)
        self._any_known |= bool((numbers >= 0).any())
        return numbers

    def predicate(self, name: str) -> int:
        number = self.find_predicate(name)
        if number == _core.FOREIGN_PREDICATE:
            self._foreign[self._rename(name)] += 1
        return number

    def find_category(self, name: str) -> int:
        """Or -1. This and `find_predicate` keep no count, so they can be called for ever."""
        return self._categories.get(self._rename(name), -1)

    def find_predicate(self, name: str) -> int:
        return self._predicates.get(self._rename(name), _core.FOREIGN_PREDICATE)

    @property
    def place(self) -> str:
        """Names the inputs so far."""
        return listing(self._sources, most=1) or "the input"

    def add(self, other: "Names") -> None:
        self._skipped += other._skipped
        self._foreign += other._foreign
        self._any_known |= other._any_known
        self._sources += other._sources

    def report(self, whole: bool = True) -> list[str]:
        """Says what was left out so far. Raises if that was every track of the `whole` input."""
        notes, source = [], self.place
        if self._skipped:
            known = self._vocabulary.categories
            advice = (
                f"({_counted(self._skipped)}). The model knows {listing(known)}. To rename a "
                f"category, use --map OLD=NEW, or rename={{OLD: NEW}} in Python"
            )
            if whole and not self._any_known:
                raise VrfError(f"{source}: no track has a category that the model knows {advice}")
            count = self._skipped.total()
            notes.append(
                f"{source}: skipped {count} track{'s' * (count > 1)} of unknown category {advice}"
            )
        if self._foreign:
            notes.append(
                f"{source}: ignored relations of unknown predicate ({_counted(self._foreign)})."
                f" The model knows {listing(self._vocabulary.outputs)}; --map renames these too"
            )
        return notes


def _counted(names: Counter[str]) -> str:
    return listing((f"{name}: {count}" for name, count in names.most_common()), most=10)
