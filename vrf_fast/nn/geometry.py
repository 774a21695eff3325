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


def scene(link_geometry: Tensor, ends: Tensor, nodes: int) -> Tensor:
    """The best IoU and distance among the other links of each link's subject, then of its object,
    less the link's own. `ends`, (links, 2), index the `nodes` nodes."""
    column = torch.arange(SCENE_WIDTH, device=ends.device)
    is_distance = column % 2
    sign = 1 - 2 * is_distance  # so that higher is better
    value = link_geometry[:, -2:].repeat(1, 2) * sign
    alone = -is_distance.to(value.dtype)
    return (_best_other(value, ends[:, column // 2], alone.expand(nodes, -1)) - value) * sign


def lone_scene(link_geometry: Tensor) -> Tensor:
    """`scene` for a pair with no others: its rival overlaps nothing and is a diagonal away."""
    iou, distance = link_geometry[..., -2:].unbind(-1)
    return torch.stack([-iou, 1 - distance] * 2, -1)


def _best_other(value: Tensor, group: Tensor, floor: Tensor) -> Tensor:
    """For each value, the highest of the others in its column and group, and at least `floor`."""
    first = floor.scatter_reduce(0, group, value, "amax").gather(0, group)
    leads = value >= first
    second = floor.scatter_reduce(0, group, value.masked_fill(leads, -torch.inf), "amax")
    leaders = floor.new_zeros(floor.shape).scatter_add_(0, group, leads.to(floor.dtype))
    return torch.where(leads & (leaders.gather(0, group) == 1), second.gather(0, group), first)
