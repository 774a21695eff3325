// The graph convolution of a star, with no adjacency matrix. With self loops the degrees are 2, 3
// and 2, so D^-1/2 A D^-1/2 has three distinct entries.
#pragma once

#include "kernels/simd.h"

namespace vrf {
namespace {

void graph_convolution(const Star& given, int width, const float* bias, float* out) {
  constexpr float kLeaf = 1.0f / 2, kCentre = 1.0f / 3, kEdge = 0.40824829046f;  // 1 / sqrt(2 * 3)
  const Star star = given;  // a copy, which no store can alias
  for (int c = 0; c < width; c += kLanes) {
    const Vec subject = load(star.now[0] + c), predicate = load(star.now[1] + c),
              object = load(star.now[2] + c), offset = load(bias + c);
    const Vec spatial[3] = {kLeaf * subject + kEdge * predicate,
                            kCentre * predicate + kEdge * (subject + object),
                            kLeaf * object + kEdge * predicate};
    VRF_UNROLL for (int node = 0; node < 3; ++node) {
      const Vec temporal = load(star.before[node] + width + c);
      store(out + node * width + c, max(spatial[node] + temporal + offset, Vec{}));
    }
  }
}

}  // namespace
}  // namespace vrf
