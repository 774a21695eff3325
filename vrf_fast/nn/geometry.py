"""Features of boxes. Boxes are corners in units of the frame's diagonal, on the last axis."""

import torch
from torch import Tensor

SMALLEST_SIDE = 1e-3
GEOMETRY_WIDTH = 14
NODE_MOTION_WIDTH = 5
LINK_MOTION_WIDTH = 2 * GEOMETRY_WIDTH + 1
SCENE_WIDTH = 4


def _size(box: Tensor) -> Tensor:
    return (box[..., 2:] - box[..., :2]).clamp(min=SMALLEST_SIDE)


def _centre(box: Tensor) -> Tensor:
    return (box[..., :2] + box[..., 2:]) / 2


def delta(source: Tensor, target: Tensor) -> Tensor:
    """The regression from one box to another: shift in x and y, log ratio of width and height."""
    size = _size(source)
    return torch.cat([(_centre(target) - _centre(source)) / size, (_size(target) / size).log()], -1)


def geometry(subject: Tensor, object_: Tensor) -> Tensor:
    """The paper's Eq. 1: three deltas, IoU and distance."""
    low, high = torch.minimum(subject, object_), torch.maximum(subject, object_)
    union = torch.cat([low[..., :2], high[..., 2:]], -1)
    overlap = (low[..., 2:] - high[..., :2]).clamp(min=0).prod(-1, keepdim=True)
    areas = _size(subject).prod(-1, keepdim=True) + _size(object_).prod(-1, keepdim=True)
    distance = (_centre(object_) - _centre(subject)).square().sum(-1, keepdim=True).sqrt()
    deltas = [delta(subject, object_), delta(subject, union), delta(object_, union)]
    return torch.cat([*deltas, overlap / (areas - overlap), distance], -1)


def node_motion(box: Tensor, before: Tensor, has_before: Tensor) -> Tensor:
    """A box's change since the last key frame, and a flag. `has_before` is (..., 1), 1 or 0."""
    return torch.cat([delta(before, box) * has_before, has_before], -1)


def link_motion(now: Tensor, before: Tensor, has_before: Tensor) -> Tensor:
    """A pair's geometry, its change since the last key frame, and a flag."""
    return torch.cat([now, (now - before) * has_before, has_before], -1)


def scene(link_geometry: Tensor, subject: Tensor, object_: Tensor, nodes: int) -> Tensor:
    """The best IoU and distance among the other links of each link's subject, then of its object,
    less the link's own. `subject` and `object_` index the `nodes` nodes."""
    iou, distance = link_geometry[:, -2:].unbind(-1)
    columns = []
    for node in (subject, object_):
        columns.append(_best_other(iou, node, nodes, alone=0) - iou)
        columns.append(-_best_other(-distance, node, nodes, alone=-1) - distance)
    return torch.stack(columns, -1)


def lone_scene(link_geometry: Tensor) -> Tensor:
    """`scene` for a pair with no others: its rival overlaps nothing and is a diagonal away."""
    iou, distance = link_geometry[..., -2:].unbind(-1)
    return torch.stack([-iou, 1 - distance] * 2, -1)


def _best_other(value: Tensor, group: Tensor, groups: int, alone: float) -> Tensor:
    """For each value, the highest of the others in its group, and at least `alone`."""
    floor = value.new_full((groups,), alone)
    first = floor.scatter_reduce(0, group, value, "amax")[group]
    leads = value >= first
    second = floor.scatter_reduce(0, group, value.masked_fill(leads, alone), "amax")[group]
    sole = group.new_zeros(groups).index_add(0, group, leads.long())[group] == 1
    return torch.where(leads & sole, second, first)
