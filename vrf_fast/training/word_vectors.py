"""Category embeddings from a word2vec or GloVe file. Only the words needed are kept."""

import gzip
import itertools
import re
import warnings
import zlib
from collections.abc import Iterator, Sequence
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vrf_fast.errors import VrfError, VrfWarning, blame, listing

Vector = NDArray[np.float32]
_LONGEST = 2**16  # bytes of a line or a word


def category_vectors(path: Path, categories: Sequence[str]) -> Vector:
    """A row for each category; NaN for one that the file has no word of.

    `ball/sports_ball` is the mean of its two names. `red_panda` is that phrase if the file has it,
    and otherwise the mean of its words.
    """
    names = [
        [re.findall(r"[^\W_]+", name) for name in category.split("/")] for category in categories
    ]
    wanted = {form for words in itertools.chain(*names) for form in (*_phrases(words), *words)}
    with blame(path):
        known = _read(path, {word.encode() for word in wanted})
        if not known:
            raise VrfError(f"it has a vector for none of the categories: {listing(categories)}")

    rows = np.full((len(categories), len(next(iter(known.values())))), np.nan, np.float32)
    for row, alternatives in zip(rows, names, strict=True):
        means = []
        for words in alternatives:
            forms = [form for form in _phrases(words) if form in known][:1] or words
            if vectors := [known[form] for form in forms if form in known]:
                means.append(np.mean(vectors, 0))
        if means:
            row[:] = np.mean(means, 0)
    if missing := [name for name, row in zip(categories, rows, strict=True) if np.isnan(row[0])]:
        note = f"{path}: no vector for {listing(missing)}, which will start at random"
        warnings.warn(note, VrfWarning, stacklevel=2)
    return rows


def _phrases(words: list[str]) -> list[str]:
    return ["_".join(words), "-".join(words)]


def _read(path: Path, wanted: set[bytes]) -> dict[str, Vector]:
    """Lower-case words, or else the first in any case."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    read = _binary if ".bin" in suffixes else _text
    known: dict[str, Vector] = {}
    try:
        with gzip.open(path) if ".gz" in suffixes else path.open("rb") as file:
            for word, vector in read(file, wanted):
                if not np.isfinite(vector).all():
                    raise VrfError(f"the vector of '{word.decode()}' is not finite")
                known.setdefault(word.lower().decode(), vector)
                if word in wanted:
                    known[word.decode()] = vector
                    wanted.remove(word)
                if not wanted:
                    break
    except (EOFError, zlib.error) as error:
        raise VrfError(f"damaged: {error}") from None
    return known


def _text(file: BufferedIOBase, wanted: set[bytes]) -> Iterator[tuple[bytes, Vector]]:
    width = 0
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST), b""), 1):
        line = line.removeprefix(b"\xef\xbb\xbf")
        if not line.strip():
            continue
        if not width:
            width, header = len(line.split()) - 1, re.fullmatch(rb"\s*\d+\s+(\d+)\s*", line)
            if header:
                width = int(header[1])
                continue
            _numbers(line.split()[1:], max(width, 1), number)
        if line.split(None, 1)[0].lower() in wanted:
            word, *values = line.rsplit(None, width)
            vector = _numbers(values, width, number)
            if word.lower() in wanted:  # GloVe has a few words with spaces
                yield word, vector
            elif re.fullmatch(rb"\S+(\s+-?\d*\.\d+)+", word):
                _numbers(line.split()[1:], width, number)


def _numbers(values: list[bytes], width: int, line: int) -> Vector:
    try:
        return np.array(values, np.float32).reshape(width)
    except ValueError:
        raise VrfError(
            f"line {line}: not a word and {width} numbers. A file in word2vec's binary format must "
            "be named .bin or .bin.gz"
        ) from None


def _binary(file: BufferedIOBase, wanted: set[bytes]) -> Iterator[tuple[bytes, Vector]]:
    header = re.fullmatch(rb"(\d+) ([1-9]\d{0,3})\s*", file.readline(_LONGEST))
    if not header:
        raise VrfError("not in word2vec's binary format, whose first line is two numbers")
    record = re.compile(rb"\n?([^ ]{0,1000}) (.{%d})" % (4 * int(header[2])), re.DOTALL)
    block, at = b"", 0
    for number in range(int(header[1])):
        if len(block) - at < _LONGEST:
            block, at = block[at:] + file.read(16 * _LONGEST), 0
        found = record.match(block, at)
        if not found:
            raise VrfError(f"word {number + 1} is damaged or cut short")
        at = found.end()
        if found[1].lower() in wanted:
            yield found[1], np.frombuffer(found[2], "<f4")
