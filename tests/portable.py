"""A scene as the inputs of the exported graphs."""

import numpy as np

from vrf_fast.nn import geometry
from vrf_fast.nn.graph import Graph


def embedder_inputs(scene, plan):
    """For a plan that begins the scene."""
    nodes, links = plan.nodes, plan.links
    inputs = {
        "boxes": np.ascontiguousarray(plan.node_boxes),
        "categories": nodes["category"].astype(np.int64),
        "ends": np.stack([links["subject"], links["object"]], 1, dtype=np.int64),
        "earlier": np.zeros((1, scene.config.architecture.d_graph), "f"),
        "node_previous": np.where(nodes["previous"] < 0, -1, 1 + nodes["previous"]),
        "link_previous": np.where(links["previous"] < 0, -1, 1 + len(nodes) + links["previous"]),
    }
    if scene.visual:
        vectors = scene.visual.vectors
        inputs["node_visual"] = vectors[nodes["visual"]].astype("f")
        inputs["union_visual"] = vectors[plan.unions["visual"]].astype("f")
        inputs["link_union"] = links["union_box"].astype(np.int64)
    return inputs


def forecaster_inputs(plan, frames, chosen=slice(None)):
    """`frames` are those of the scene's links so far."""
    links = plan.window_links[chosen]
    return {
        "frames": frames[links],
        "present": links >= 0,
        "tokens": plan.window_tokens[chosen].astype("f"),
    }


def whole_inputs(scene, chosen):
    """For scenes with a frame in every slot."""
    plan, shape = scene.plan(), scene.config.architecture
    graph, windows = Graph.of([plan]), plan.windows[chosen]
    pad, tracks = shape.history + 1, len(scene.tracks.ids)
    length = pad + len(scene.key_frames.frames)
    key_frame = (
        pad
        + scene.key_frames.locate(scene.tracks.frames[scene.categories[scene.tracks.track] >= 0])[1]
    )
    node_at, link_at = np.full((length, tracks), -1), np.full((length, tracks, tracks), -1)
    track, (subject, object_) = plan.nodes["track"], graph.link_ends.numpy().T
    node_at[key_frame, track] = np.arange(len(track))
    link_at[key_frame[subject], track[subject], track[object_]] = np.arange(len(subject))

    times = windows["key_frame"][:, None] + np.arange(shape.history + 2)
    pair = np.stack([windows["subject"], windows["object"]], -1)
    nodes, links = (
        node_at[times[..., None], pair[:, None]],
        link_at[times, pair[:, :1], pair[:, 1:]],
    )
    rows = {
        "boxes": plan.nodes["boxes"]["now"][nodes],
        "present": nodes >= 0,
        "categories": scene.categories[pair].astype(np.int64),
        "tokens": plan.window_tokens[chosen].astype(np.float32),
    }
    if "scene" in shape.features:
        rows["scene"] = graph.link_features.numpy()[links[:, 1:], -geometry.SCENE_WIDTH :]
    if scene.visual is not None:
        own, union = graph.node_visual.numpy()[nodes], graph.link_visual.numpy()[links]
        rows["visual"] = scene.visual.vectors[
            np.stack([own[..., 0], union, own[..., 1]], -1)
        ].astype("f", copy=False)
    return rows
