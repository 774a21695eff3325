"""The oracle: docs/model.md in float64, a window at a time, with dense adjacency matrices.

It shares no code with the product, not even the clock or the choice of pairs.
"""

import itertools
import math

import numpy as np


def delta(a, b):
    return np.concatenate([(centre(b) - centre(a)) / size(a), np.log(size(b) / size(a))])


def size(box):
    return np.maximum(box[2:] - box[:2], 1e-3)


def centre(box):
    return (box[:2] + box[2:]) / 2


def geometry(s, o):
    union = np.concatenate([np.minimum(s[:2], o[:2]), np.maximum(s[2:], o[2:])])
    overlap = np.maximum(np.minimum(s[2:], o[2:]) - np.maximum(s[:2], o[:2]), 0).prod()
    iou = overlap / (size(s).prod() + size(o).prod() - overlap)
    distance = np.linalg.norm(centre(s) - centre(o))
    return np.concatenate([delta(s, o), delta(s, union), delta(o, union), [iou, distance]])


def adjacency(length):
    """The normalised spatial matrix and the temporal one, for a sequence of stars."""
    spatial = np.kron(np.eye(length), [[1, 1, 0], [1, 1, 1], [0, 1, 1]])
    root = np.diag(spatial.sum(1) ** -0.5)
    return root @ spatial @ root, np.eye(3 * length, k=-3)


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


class Reference:
    def __init__(self, model, tracks):
        self.w = {name: weight.astype(np.float64) for name, weight in model.weights.items()}
        self.shape, self.words = model.config.architecture, model.config.vocabulary
        self.tracks = tracks
        self.category = dict(zip(tracks.ids.tolist(), tracks.categories, strict=True))
        self.frame_of = {}
        for frame in range(0, tracks.frame_count, tracks.frame_step):
            slot = math.floor((frame / tracks.fps + 0.0005) / float(model.config.period))
            self.frame_of.setdefault(slot, frame)
        ids = tracks.ids[tracks.track].tolist()
        boxes = tracks.boxes / math.hypot(*tracks.frame_size)
        self.boxes = dict(zip(zip(tracks.frames.tolist(), ids, strict=True), boxes, strict=True))
        if tracks.visual:
            v = tracks.visual
            self.crops = {
                (frame, frozenset(pair)): vector
                for frame, pair, vector in zip(v.frames, v.ids.tolist(), v.vectors, strict=True)
            }
        self.pairs = [
            (s, o)
            for s, o in itertools.permutations(self.category, 2)
            if (self.category[s], self.category[o]) in self.words.pairs
        ]

    def forecasts(self):
        """{(frame, subject id, object id): probabilities}, in the engine's order."""
        occlusion = min(3, self.shape.history - 1)
        return {
            (frame, *pair): self.window(slot, pair)
            for slot, frame in self.frame_of.items()
            for pair in self.pairs
            if any(self.both(slot - back, pair) for back in range(occlusion + 1))
        }

    def box(self, slot, track):
        return self.boxes.get((self.frame_of.get(slot), track))

    def both(self, slot, pair):
        return all(self.box(slot, track) is not None for track in pair)

    def geometry(self, slot, pair):
        return geometry(*(self.box(slot, track) for track in pair))

    def link_features(self, slot, pair):
        now, change, scene = self.geometry(slot, pair), np.zeros(15), []
        if self.both(slot - 1, pair):
            change = np.append(now - self.geometry(slot - 1, pair), 1)
        for side in (0, 1):
            others = [p for p in self.pairs if p != pair and p[side] == pair[side]]
            rivals = [self.geometry(slot, p) for p in others if self.both(slot, p)]
            scene.append(max([0, *(rival[12] for rival in rivals)]) - now[12])
            scene.append(min([1, *(rival[13] for rival in rivals)]) - now[13])
        return np.arcsinh(np.concatenate([now, change, scene]) * self.w["embedder.link_scale"])

    def project(self, feature, layer, vector):
        on = feature in self.shape.features
        return self.w[f"embedder.{layer}.weight"] @ vector() if on else 0

    def word(self, track):
        return self.w["embedder.category.weight"][self.words.categories.index(self.category[track])]

    def visual(self, slot, *tracks):
        return self.project(
            "visual", "visual", lambda: self.crops[self.frame_of[slot], frozenset(tracks)]
        )

    def node(self, slot, track):
        box, before = self.box(slot, track), self.box(slot - 1, track)
        if box is None:
            return 0
        motion = np.zeros(5) if before is None else np.append(delta(before, box), 1)
        motion = np.arcsinh(motion * self.w["embedder.node_scale"])
        return (
            self.visual(slot, track)
            + self.project("semantic", "node_semantic", lambda: self.word(track))
            + self.project("motion", "node_motion", lambda: motion)
        )

    def predicate_node(self, slot, pair):
        if not self.both(slot, pair):
            return 0
        features = self.link_features(slot, pair)
        return (
            self.visual(slot, *pair)
            + self.project("motion", "link_motion", lambda: features[:29])
            + self.project("scene", "link_scene", lambda: features[29:])
        )

    def graph(self, slots, pair):
        x = np.zeros((len(slots), 3, self.shape.d_graph))
        for t, slot in enumerate(slots):
            x[t, 0], x[t, 2] = self.node(slot, pair[0]), self.node(slot, pair[1])
            x[t, 1] = self.predicate_node(slot, pair)
        x = x.reshape(3 * len(slots), -1)
        spatial, temporal = adjacency(len(slots))
        y = self.linear("embedder.graph.spatial", spatial @ x)
        y += temporal @ x @ self.w["embedder.graph.temporal.weight"].T
        return np.maximum(y, 0).reshape(len(slots), -1)

    def embedding(self, slot, pair, graph):
        x = self.linear("embedder.join", graph)
        if self.both(slot, pair):
            x += self.project(
                "geometry", "join_geometry", lambda: self.link_features(slot, pair)[:14]
            )
            x += self.project("semantic", "join_subject", lambda: self.word(pair[0]))
            x += self.project("semantic", "join_object", lambda: self.word(pair[1]))
        return x

    def labels(self, slot, pair):
        """The predicates known to hold, `{"none"}`, or nothing if the label is unknown."""
        frame = self.frame_of.get(slot, -1)
        stated = {
            r.predicate for r in self.tracks.relations if r[:2] == pair and r.begin <= frame < r.end
        }
        if not stated and self.tracks.relations and self.both(slot, pair) and self.words.has_none:
            return {"none"}
        return stated if len(stated) == 1 or self.words.multi_label else set()

    def linear(self, layer, x):
        return x @ self.w[f"{layer}.weight"].T + self.w[f"{layer}.bias"]

    def norm(self, layer, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * self.w[f"{layer}.weight"] + self.w[f"{layer}.bias"]

    def attention(self, layer, x, visible, memory=None):
        x = self.norm(f"{layer}.norm", x)
        source = x if memory is None else memory
        q, k, v = (
            self.linear(f"{layer}.{name}", rows).reshape(len(rows), self.shape.heads, -1)
            for name, rows in (("query", x), ("key", source), ("value", source))
        )
        scores = np.einsum("qhc,khc->hqk", q, k) / math.sqrt(q.shape[-1])
        mixed = np.einsum("hqk,khc->qhc", softmax(np.where(visible, scores, -np.inf)), v)
        return self.linear(f"{layer}.out", mixed.reshape(len(x), -1))

    def feed_forward(self, layer, x):
        hidden = self.linear(f"{layer}.feed_forward.up", self.norm(f"{layer}.feed_forward.norm", x))
        return self.linear(f"{layer}.feed_forward.down", np.maximum(hidden, 0))

    def window(self, now, pair):
        history, horizon = self.shape.history, self.shape.horizon
        slots = range(now - history + 1, now + 1)
        graph = self.graph([slots[0] - 1, *slots], pair)[1:]
        seen = np.array([self.both(slot, pair) for slot in slots])
        memory = np.array([self.embedding(s, pair, y) for s, y in zip(slots, graph, strict=True)])
        memory += self.w["encoder_position"]
        for i in range(self.shape.encoder_layers):
            memory += self.attention(f"encoder.{i}.attention", memory, seen)
            memory += self.feed_forward(f"encoder.{i}", memory)
        memory = self.norm("encoder_norm", memory)

        token = dict(zip([*self.words.predicates, "none", "unknown"], self.w["token"], strict=True))
        labels = [self.labels(slot, pair) for slot in slots] + [set()] * horizon
        x = np.array([sum(token[name] for name in known or ["unknown"]) for known in labels])
        x += self.w["decoder_position"]
        for i in range(self.shape.decoder_layers):
            x += self.attention(f"decoder.{i}.attention", x, np.tri(len(x), dtype=bool))
            x += self.attention(f"decoder.{i}.cross", x, seen, memory)
            x += self.feed_forward(f"decoder.{i}", x)
        logits = self.linear("head", x[history - 1 :])
        if self.words.multi_label:
            latest = next(filter(None, reversed(labels[:history])), ())
            logits += self.w["persistence"] * [name in latest for name in self.words.outputs]
        p = 1 / (1 + np.exp(-logits)) if self.words.multi_label else softmax(logits)
        if labels[history - 1]:
            p[0] = [name in labels[history - 1] for name in self.words.outputs]
        return p
