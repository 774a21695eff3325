// Matrix multiplication on packed weights. An output tile stays in registers over the whole depth
// and is finished before its one store.
#pragma once

#include "kernels/integer.h"

namespace vrf {
namespace {

constexpr int kTileRows = 6, kTileVectors = kRegisters == 32 ? 4 : 2;
constexpr int kPanel = kTileVectors * kLanes;

template <class Sums, int R, int V>
VRF_INLINE void accumulate(const Matmul& m, int row, const float* weights, const float* ahead,
                           Sums (&sums)[R][V]) {
  const float* input[R];
  VRF_UNROLL for (int r = 0; r < R; ++r) input[r] = m.input[row + r];
  const int64_t depth = m.depth;
  _Pragma("GCC unroll 2") for (int64_t k = 0; k < depth; ++k, weights += V * kLanes) {
    Sums w[V];
    VRF_UNROLL for (int v = 0; v < V; ++v) w[v] = Sums(load(weights + v * kLanes));
    __builtin_prefetch(ahead + k * (kPanel / 4), 0, 2);
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      if constexpr (std::is_same_v<Sums, Vec>) {
        const Vec x = splat(input[r][k]);
        VRF_UNROLL for (int v = 0; v < V; ++v) sums[r][v] += x * w[v];
      } else {
        int32_t word;
        __builtin_memcpy(&word, input[r] + k, sizeof word);
        VRF_UNROLL for (int v = 0; v < V; ++v) add_dot(sums[r][v], word - Ints{}, w[v]);
      }
    }
  }
}

template <bool Int8, int R, int V>
void matmul_tile(const Matmul& m, int row, int column, const float* weights, const float* ahead) {
  Vec sums[R][V];
  if constexpr (Int8) {
    Ints exact[R][V];
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      VRF_UNROLL for (int v = 0; v < V; ++v) {
        exact[r][v] = kOffset ? Ints(load(m.columns + m.width + column + v * kLanes)) : Ints{};
      }
    }
    accumulate(m, row, weights, ahead, exact);
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      VRF_UNROLL for (int v = 0; v < V; ++v) {
        sums[r][v] =
            __builtin_convertvector(exact[r][v], Vec) * load(m.columns + column + v * kLanes);
      }
    }
  } else {
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      VRF_UNROLL for (int v = 0; v < V; ++v) sums[r][v] = Vec{};
    }
    accumulate(m, row, weights, ahead, sums);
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
VRF_INLINE auto choose_tile(bool int8, int rows, int vectors)
    -> decltype(&matmul_tile<false, 1, 1>) {
  if constexpr (R > 1) {
    if (rows < R) return choose_tile<R - 1, V>(int8, rows, vectors);
  }
  if constexpr (V > 1) {
    if (vectors < V) return choose_tile<R, V - 1>(int8, rows, vectors);
  }
  return int8 ? matmul_tile<true, R, V> : matmul_tile<false, R, V>;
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
      choose_tile(m.columns, rows, vectors)(m, row, column, weights, ahead);
      row += rows;
    }
  }
}

}  // namespace
}  // namespace vrf
