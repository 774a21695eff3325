// Matrix multiplication on packed weights. An output tile stays in registers over the whole depth
// and is finished before its one store.
#pragma once

#include "kernels/simd.h"

namespace vrf {
namespace {

constexpr int kTileRows = 6, kTileVectors = kRegisters == 32 ? 4 : 2;
constexpr int kPanel = kTileVectors * kLanes;

template <int R, int V>
void matmul_tile(const Matmul& m, int row, int column, const float* weights, const float* ahead) {
  const float* input[R];
  Vec sums[R][V];
  VRF_UNROLL for (int r = 0; r < R; ++r) {
    input[r] = m.input[row + r];
    VRF_UNROLL for (int v = 0; v < V; ++v) sums[r][v] = Vec{};
  }
  const int64_t depth = m.depth;
  _Pragma("GCC unroll 2") for (int64_t k = 0; k < depth; ++k, weights += V * kLanes) {
    Vec w[V];
    VRF_UNROLL for (int v = 0; v < V; ++v) w[v] = load(weights + v * kLanes);
    __builtin_prefetch(ahead + k * (kPanel / 4), 0, 2);
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      const Vec x = splat(input[r][k]);
      VRF_UNROLL for (int v = 0; v < V; ++v) sums[r][v] += x * w[v];
    }
  }

  if (m.scale) {
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      VRF_UNROLL for (int v = 0; v < V; ++v) sums[r][v] *= m.scale[row + r];
    }
  }
  const auto add = [&](const ConstRows& rows) __attribute__((always_inline)) {
    if (!rows.base) return;
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      const float* const from = rows[row + r] + column;
      VRF_UNROLL for (int v = 0; v < V; ++v) sums[r][v] += load(from + v * kLanes);
    }
  };
  add(m.bias);
  add(m.residual);
  if (m.relu) {
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      VRF_UNROLL for (int v = 0; v < V; ++v) sums[r][v] = max(sums[r][v], Vec{});
    }
  }
  const Rows out = m.out;
  VRF_UNROLL for (int r = 0; r < R; ++r) {
    float* const to = out[row + r] + column;
    VRF_UNROLL for (int v = 0; v < V; ++v) store(to + v * kLanes, sums[r][v]);
  }
}

// Picks the tile of exactly `rows` x `vectors`.
template <int R = kTileRows, int V = kTileVectors>
VRF_INLINE auto choose_tile(int rows, int vectors) -> decltype(&matmul_tile<1, 1>) {
  if constexpr (R > 1) {
    if (rows < R) return choose_tile<R - 1, V>(rows, vectors);
  }
  if constexpr (V > 1) {
    if (vectors < V) return choose_tile<R, V - 1>(rows, vectors);
  }
  return matmul_tile<R, V>;
}

void matmul(const Matmul& m) {
  const int64_t panel_size = int64_t{m.depth} * kPanel;
  const int tiles = (m.rows + kTileRows - 1) / kTileRows;
  for (int column = 0; column < m.width; column += kPanel) {
    const int vectors = smaller(kPanel, m.width - column) / kLanes;
    const float* const weights = m.weights + int64_t{column} * m.depth;
    const bool more = column + kPanel < m.width;
    // Rows are dealt evenly: a last tile of one or two would leave most of the multipliers idle.
    for (int tile = 0, row = 0; tile < tiles; ++tile) {
      const int rows = smaller(kTileRows, (m.rows - row + tiles - tile - 1) / (tiles - tile));
      // Each of the last four tiles fetches a quarter of the next panel.
      const int quarter = tile + 4 - tiles;
      const float* const ahead =
          more && quarter >= 0 ? weights + panel_size + quarter * (panel_size / 4) : weights;
      choose_tile(rows, vectors)(m, row, column, weights, ahead);
      row += rows;
    }
  }
}

}  // namespace
}  // namespace vrf
