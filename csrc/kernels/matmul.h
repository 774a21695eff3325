// Matrix multiplication on packed weights. An output tile stays in registers over the whole depth
// and is finished before its one store.
#pragma once

#include "kernels/integer.h"

namespace vrf {
namespace {

constexpr int kTileRows = 6, kTileVectors = kRegisters == 32 ? 4 : 2;
constexpr int kPanel = kTileVectors * kLanes;

enum class Input { kDense, kSparse, kInt8 };

// A tile's list in Matmul::live is a count, and then that many columns.
VRF_INLINE uint16_t* live_list(const Matmul& m, int row) {
  return m.live + int64_t{row} * (m.depth + 1);
}

// Fills a tile's list, and returns the count.
int find_live(const Matmul& m, int row, int rows) {
  const float* input[kTileRows];
  VRF_UNROLL for (int r = 0; r < kTileRows; ++r) input[r] = m.input[row + smaller(r, rows - 1)];
  uint16_t* const list = live_list(m, row);
  const int depth = m.depth;
  int64_t count = 0;
  int k = 0;
  for (; k + kLanes <= depth; k += kLanes) {
    Ints bits{};
    VRF_UNROLL for (int r = 0; r < kTileRows; ++r) bits |= Ints(load(input[r] + k));
    const Ints any = bits != 0;
    VRF_UNROLL for (int lane = 0; lane < kLanes; ++lane) {
      list[count + 1] = k + lane;
      count -= any[lane];
    }
  }
  for (; k < depth; ++k) list[++count] = k;
  return list[0] = count;
}

template <Input Kind, class Sums, int R, int V>
VRF_INLINE void accumulate(const Matmul& m, int row, const float* weights, const float* ahead,
                           Sums (&sums)[R][V]) {
  const float* input[R];
  VRF_UNROLL for (int r = 0; r < R; ++r) input[r] = m.input[row + r];
  const uint16_t* const live = Kind == Input::kSparse ? live_list(m, row) : nullptr;
  const int64_t count = Kind == Input::kSparse ? live[0] : m.depth;
  _Pragma("GCC unroll 2") for (int64_t i = 0; i < count; ++i) {
    const int64_t k = Kind == Input::kSparse ? live[i + 1] : i;
    Sums w[V];
    VRF_UNROLL for (int v = 0; v < V; ++v) w[v] = Sums(load(weights + (k * V + v) * kLanes));
    __builtin_prefetch(ahead + k * (kPanel / 4), 0, 2);
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      if constexpr (Kind != Input::kInt8) {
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

template <Input Kind, int R, int V>
void matmul_tile(const Matmul& m, int row, int column, const float* weights, const float* ahead) {
  Vec sums[R][V];
  if constexpr (Kind == Input::kInt8) {
    Ints exact[R][V];
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      VRF_UNROLL for (int v = 0; v < V; ++v) {
        exact[r][v] = kOffset ? Ints(load(m.columns + m.width + column + v * kLanes)) : Ints{};
      }
    }
    accumulate<Kind>(m, row, weights, ahead, exact);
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
    accumulate<Kind>(m, row, weights, ahead, sums);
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
VRF_INLINE auto choose_tile(const Matmul& m, int rows, int vectors)
    -> decltype(&matmul_tile<Input::kDense, 1, 1>) {
  if constexpr (R > 1) {
    if (rows < R) return choose_tile<R - 1, V>(m, rows, vectors);
  }
  if constexpr (V > 1) {
    if (vectors < V) return choose_tile<R, V - 1>(m, rows, vectors);
  }
  if (m.columns) return matmul_tile<Input::kInt8, R, V>;
  return m.live ? matmul_tile<Input::kSparse, R, V> : matmul_tile<Input::kDense, R, V>;
}

int64_t matmul(const Matmul& m) {
  if (!m.rows) return 0;
  // Rows are dealt evenly: a last tile of one or two would leave most of the multipliers idle.
  const int tiles = (m.rows + kTileRows - 1) / kTileRows;
  const int least = m.rows / tiles, taller = m.rows % tiles;
  int64_t multiplied = m.live ? 0 : int64_t{m.rows} * m.depth;
  for (int tile = 0, row = 0; m.live && tile < tiles; ++tile) {
    const int rows = least + (tile < taller);
    multiplied += rows * find_live(m, row, rows);
    row += rows;
  }

  const int64_t panel_size = int64_t{m.depth} * kPanel;
  for (int column = 0; column < m.width; column += kPanel) {
    const int vectors = smaller(kPanel, m.width - column) / kLanes;
    const auto short_tile = choose_tile(m, least, vectors);
    const auto tall_tile = choose_tile(m, least + 1, vectors);
    const float* const weights = m.weights + int64_t{column} * m.depth;
    const bool more = column + kPanel < m.width;
    for (int tile = 0, row = 0; tile < tiles; row += least + (tile++ < taller)) {
      // Each of the last four tiles fetches a quarter of the next panel.
      const int quarter = tile + 4 - tiles;
      const float* const ahead =
          more && quarter >= 0 ? weights + panel_size + quarter * (panel_size / 4) : weights;
      (tile < taller ? tall_tile : short_tile)(m, row, column, weights, ahead);
    }
  }
  return multiplied;
}

}  // namespace
}  // namespace vrf
