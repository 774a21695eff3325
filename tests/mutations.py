"""Seeded damage to a model file. `python -m tests.mutations FOLDER` writes a corpus.

Most of it comes with a right checksum, so that it reaches the checks behind that one.
"""

import json
import random
import struct
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

from vrf_fast.engine.model_format import _checksum

ORIGINAL = Path(__file__).parent / "frozen" / "model_v1.safetensors"
ODD = [None, True, -1, 0, 1, 2, 7, 64, 65, 2048, 2**31, 2**64 + 1, 0.5, "", "none", [], {}, [[]]]


def mutations(count):
    data, rng = ORIGINAL.read_bytes(), random.Random(0)
    end = 8 + struct.unpack("<Q", data[:8])[0]
    for number in range(count):
        index, tensors = json.loads(data[8:end]), safetensors.numpy.load(data)
        header = json.loads(index["__metadata__"]["vrf_fast"])
        del tensors["checksum"]
        name = rng.choice(sorted(tensors))
        match number % 8:
            case 0:
                yield data[: rng.randrange(rng.choice([16, len(data)]))]
                continue
            case 1:
                at = rng.randrange(rng.choice([8, end, len(data)]))
                yield data[:at] + rng.randbytes(1) + data[at + 1 :]
                continue
            case 2:
                _change(index, rng)
                text = json.dumps(index).encode()
                yield struct.pack("<Q", len(text)) + text + data[end:]
                continue
            case 3:
                tensors[name] = tensors[name].copy()
                tensors[name].flat[0] = rng.choice([np.nan, np.inf, 3e38, -1e30, 1e-40, 0.5])
            case 4:
                shape = rng.choice([(), (0,), (3, 0), (1, 1, 1), (tensors.pop(name).size,)])
                tensors[rng.choice([name, "other"])] = np.ones(shape, np.float32)
            case _:
                _change(rng.choice([header, header["config"]]), rng)
        text = json.dumps(header)
        tensors["checksum"] = np.array([_checksum(text.encode(), tensors)], np.uint32)
        yield safetensors.numpy.save(tensors, {"vrf_fast": text})


def _change(tree, rng):
    key = rng.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if tree[key] and isinstance(tree[key], dict | list) and rng.random() < 0.85:
        _change(tree[key], rng)
    elif rng.random() < 0.15:
        del tree[key]
    else:
        tree[key] = rng.choice(ODD)


if __name__ == "__main__":
    for number, content in enumerate(mutations(4000)):
        Path(sys.argv[1], f"{number}.safetensors").write_bytes(content)
