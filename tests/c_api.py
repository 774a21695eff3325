"""The installed C library through ctypes, with the interface of a Python stream."""

import ctypes as c
import functools
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": [*fields.items()]})


I32, I64, SIZE, ADDRESS, DOUBLE = c.c_int32, c.c_int64, c.c_size_t, c.c_void_p, c.c_double
Box = struct(id=I64, category=I32, corners=DOUBLE * 4)
Relation = struct(subject=I64, object=I64, predicate=I32)
Extras = struct(
    size=SIZE, relations=ADDRESS, count=SIZE, all=c.c_int, crops=ADDRESS, rows=SIZE, visual=ADDRESS
)
Pair = struct(subject_id=I64, object_id=I64, subject=I32, object=I32, seen=I32, since=DOUBLE)
Result = struct(
    seconds=DOUBLE,
    count=SIZE,
    pairs=c.POINTER(Pair),
    probabilities=c.POINTER(c.c_float),
    steps=I32,
    predicates=I32,
)
Info = struct(category_count=I32, predicate_count=I32, categories=c.POINTER(c.c_char_p))


@functools.cache
def library():
    found = c.CDLL(next(Path(os.environ["VRF_PREFIX"]).glob("lib*/libvrf_fast.so")))
    found.vrf_last_error.restype, found.vrf_model_describe.restype = c.c_char_p, c.POINTER(Info)
    return found


def check(status):
    if status:
        raise ValueError(status, library().vrf_last_error().decode(errors="replace"))


class CStream:
    def __init__(self, path, frame_size, precision=0):
        self.api, self.model, self.stream = library(), ADDRESS(), ADDRESS()
        check(self.api.vrf_model_load_as(bytes(path), precision, c.byref(self.model)))
        info = self.api.vrf_model_describe(self.model).contents
        self.categories = np.array(info.categories[: info.category_count]).astype(str)
        size = map(DOUBLE, frame_size)
        check(self.api.vrf_stream_create(self.model, *size, 300, c.byref(self.stream)))

    def __del__(self):
        self.api.vrf_model_free(self.model)
        self.api.vrf_stream_free(self.stream)

    def update(self, time, ids, categories, boxes, relations, all_relations, visual=None):
        numbers = [self.api.vrf_model_category(self.model, name.encode()) for name in categories]
        table = np.array([*zip(ids, numbers, boxes, strict=True)], Box)
        rows = [
            (s, o, self.api.vrf_model_predicate(self.model, p.encode())) for s, o, p in relations
        ]
        stated = np.array(rows, Relation)
        extras = Extras(c.sizeof(Extras), stated.ctypes.data, len(stated), all_relations)
        if visual:
            crops, vectors = visual.ids.astype(np.int64), visual.vectors.astype(np.float32)
            extras.crops, extras.visual = crops.ctypes.data, vectors.ctypes.data
            extras.rows = len(crops)
        result = c.POINTER(Result)()
        frame = DOUBLE(time), ADDRESS(table.ctypes.data), SIZE(len(table)), c.byref(extras)
        check(self.api.vrf_stream_update(self.stream, *frame, c.byref(result)))
        return self._copied(result.contents) if result else None

    def _copied(self, result):
        pairs = np.array([bytes(pair) for pair in result.pairs[: result.count]], "V40").view(Pair)
        shape = result.count, result.steps, result.predicates
        return SimpleNamespace(
            probabilities=np.reshape(result.probabilities[: np.prod(shape)], shape),
            subject_id=pairs["subject_id"],
            object_id=pairs["object_id"],
            subject=self.categories[pairs["subject"]],
            object=self.categories[pairs["object"]],
            seconds_since_seen=pairs["since"],
        )
