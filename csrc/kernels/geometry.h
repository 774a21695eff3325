// Box geometry, one box or pair a lane.
#pragma once

#include "kernels/simd.h"

namespace vrf {
namespace {

// In frame diagonals. A box of no area counts as about a pixel.
constexpr float kSmallestSide = 1e-3f;

struct Boxes {
  Vec low[2], high[2];

  Vec size(int axis) const { return max(high[axis] - low[axis], splat(kSmallestSide)); }
  Vec centre(int axis) const { return (low[axis] + high[axis]) * 0.5f; }
};

struct BoxRows {
  Boxes now, before;
  Vec has_before;
};

// Lanes past `count` repeat the last row.
VRF_INLINE BoxRows gather(ConstRows rows, int first, int count) {
  float columns[9][kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    const float* const row = rows[first + smaller(lane, count - 1)];
    VRF_UNROLL for (int c = 0; c < 9; ++c) columns[c][lane] = row[c];
  }
  const auto boxes = [&](int c) {
    return Boxes{{load(columns[c]), load(columns[c + 1])},
                 {load(columns[c + 2]), load(columns[c + 3])}};
  };
  return {boxes(0), boxes(4), load(columns[8])};
}

template <int Width>
VRF_INLINE void scatter(const Vec (&columns)[Width], Rows out, int first, int count) {
  for (int lane = 0; lane < count; ++lane) {
    float* const row = out[first + lane];
    _Pragma("GCC unroll 32") for (int c = 0; c < Width; ++c) row[c] = columns[c][lane];
  }
}

// The regression from one box to another: shift in x and y, log ratio of widths and heights.
VRF_INLINE void delta(const Boxes& from, const Boxes& to, Vec* out) {
  VRF_UNROLL for (int axis = 0; axis < 2; ++axis) {
    out[axis] = (to.centre(axis) - from.centre(axis)) / from.size(axis);
    out[2 + axis] = log(to.size(axis) / from.size(axis));
  }
}

void geometry(const Boxes& subject, const Boxes& object, Vec* out) {
  Boxes both;
  Vec overlap = splat(1), square{};
  VRF_UNROLL for (int axis = 0; axis < 2; ++axis) {
    both.low[axis] = min(subject.low[axis], object.low[axis]);
    both.high[axis] = max(subject.high[axis], object.high[axis]);
    const Vec shared =
        min(subject.high[axis], object.high[axis]) - max(subject.low[axis], object.low[axis]);
    overlap *= max(shared, Vec{});
    const Vec apart = object.centre(axis) - subject.centre(axis);
    square += apart * apart;
  }
  delta(subject, object, out);
  delta(subject, both, out + 4);
  delta(object, both, out + 8);
  const Vec areas = subject.size(0) * subject.size(1) + object.size(0) * object.size(1);
  out[kIouColumn] = overlap / (areas - overlap);
  out[kDistanceColumn] = sqrt(square);
}

void box_motion(int rows, ConstRows boxes, Rows out) {
  for (int first = 0; first < rows; first += kLanes) {
    const int count = smaller(kLanes, rows - first);
    const BoxRows box = gather(boxes, first, count);
    Vec columns[kBoxMotionWidth];
    delta(box.before, box.now, columns);
    VRF_UNROLL for (int c = 0; c < 4; ++c) columns[c] *= box.has_before;
    columns[4] = box.has_before;
    scatter(columns, out, first, count);
  }
}

void pair_motion(int rows, ConstRows subjects, ConstRows objects, Rows out) {
  for (int first = 0; first < rows; first += kLanes) {
    const int count = smaller(kLanes, rows - first);
    const BoxRows subject = gather(subjects, first, count), object = gather(objects, first, count);
    Vec columns[kPairMotionWidth];
    Vec* const change = columns + kGeometryWidth;
    geometry(subject.now, object.now, columns);
    geometry(subject.before, object.before, change);
    const Vec flag = subject.has_before * object.has_before;
    VRF_UNROLL for (int c = 0; c < kGeometryWidth; ++c) change[c] = (columns[c] - change[c]) * flag;
    change[kGeometryWidth] = flag;
    scatter(columns, out, first, count);
  }
}

}  // namespace
}  // namespace vrf
