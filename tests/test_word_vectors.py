import gzip
from dataclasses import replace

import numpy as np
import pytest

from tests.test_training import OPTIONS, VIDEOS
from vrf_fast import VrfError, VrfWarning
from vrf_fast.training.loop import train
from vrf_fast.training.word_vectors import category_vectors

WORDS = {
    "Ball": [9, 9, 9],
    "ball": [1, 0, 0],
    "sports": [0, 1, 0],
    "red": [0, 0, 1],
    "panda": [0, 2, 0],
    "Giant_Panda": [0.5, 0.5, 3],
    "café": [2, 2, 2],
}
GLOVE = "".join(f"{word} {' '.join(map(str, v))}\n" for word, v in WORDS.items()).encode()
BINARY = b"7 3\n" + b"".join(
    f"{w} ".encode() + np.float32(v).tobytes() + b"\n" for w, v in WORDS.items()
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", b"the 1 1 1\nred name@domain.com 5 5 5\n" + GLOVE),
        ("word2vec.vec", b"7 3\n" + GLOVE.replace(b"\n", b" \n")),
        ("windows.txt", b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n\r\n").replace(b" ", b"\t")),
        ("word2vec.bin", BINARY),
        ("word2vec.BIN.gz", gzip.compress(BINARY)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_names_of_several_words(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    categories = ["ball/sports_ball", "red_panda", "giant_panda", "café", "zebra"]
    with pytest.warns(VrfWarning, match="no vector for zebra"):
        vectors = category_vectors(tmp_path / name, categories)
    np.testing.assert_equal(
        vectors, [[0.75, 0.25, 0], [0, 1, 0.5], [0.5, 0.5, 3], [2, 2, 2], [np.nan] * 3]
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"the 1 1 1\nred 1 1\n", "line 2: not a word and 3 numbers"),
        ("a.txt", b"the 1 1\nred 1.5 1.5 1.5\n", "line 2: not a word and 2 numbers"),
        ("a.txt", b"red nan 1\n", "not finite"),
        ("a.txt", b"the 1 1\n", "none of the categories"),
        ("a.txt", BINARY.replace(b"Ball", b"red"), "must be named .bin"),
        ("a.bin", BINARY[:40], "word 3 is damaged or cut short"),
        ("a.bin", GLOVE, "not in word2vec's binary format"),
        ("a.bin.gz", gzip.compress(BINARY)[:40], "damaged"),
    ],
    ids=range(8),
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(VrfError, match=f"{name}: .*{message}"):
        category_vectors(tmp_path / name, ["red"])


def test_training_starts_from_them(tmp_path):
    (tmp_path / "v.txt").write_text("hand 0 0.2\ncup 0.2 0\n")
    model = train(
        VIDEOS, replace(OPTIONS, word_vectors=tmp_path / "v.txt", epochs=1, learning_rate=1e-6)
    )
    np.testing.assert_allclose(
        model.weights["embedder.category.weight"], np.eye(2) * 2**0.5, atol=1e-3
    )
