// Kernels that work on each row alone.
#pragma once

#include "kernels/simd.h"

namespace vrf {
namespace {

void sum(const Sum& given) {
  const Sum s = given;  // a copy, which no store can alias
  for (int row = 0; row < s.rows; ++row) {
    const float *first = s.first[row], *second = s.second[row];
    float* const out = s.out[row];
    const float scale = s.scale ? s.scale[row] : 0;
    for (int64_t block = 0; block < s.width; block += kPad) {
      VRF_UNROLL for (int lane = 0; lane < kPad; lane += kLanes) {
        const int64_t c = block + lane;
        const Vec both = load(first + c) + load(second + c);
        store(out + c, s.scale ? both * scale + load(s.bias + c) : both);
      }
    }
  }
}

// Four rows at a time, since each alone is one long chain of additions.
void inverse_deviation(int rows, int width, ConstRows input, float* out) {
  constexpr float kEpsilon = 1e-5f;
  constexpr int R = 4;
  const float share = 1.0f / static_cast<float>(width);
  const int last = round_up(width, kLanes) - kLanes;
  const Ints real = within(last, width);
  for (int row = 0; row < rows; row += R) {
    const float* x[R];
    Vec means[R], squares[R];
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      x[r] = input[smaller(row + r, rows - 1)];
      means[r] = load(x[r] + last);
    }
    for (int64_t c = 0; c < last; c += kLanes) {
      VRF_UNROLL for (int r = 0; r < R; ++r) means[r] += load(x[r] + c);
    }
    VRF_UNROLL for (int r = 0; r < R; ++r) {
      means[r] = add_across(means[r]) * share;
      const Vec tail = real ? load(x[r] + last) - means[r] : Vec{};
      squares[r] = tail * tail;
    }
    for (int64_t c = 0; c < last; c += kLanes) {
      VRF_UNROLL for (int r = 0; r < R; ++r) {
        const Vec gap = load(x[r] + c) - means[r];
        squares[r] += gap * gap;
      }
    }
    VRF_UNROLL for (int r = 0; r < R; ++r) out[row + r] = add_across(squares[r])[0];
  }
  for (int row = 0; row < rows; row += kLanes) {
    store(out + row, 1 / sqrt(load(out + row) * share + kEpsilon));
  }
}

void squash(int rows, int width, const float* scale, Rows x) {
  for (int row = 0; row < rows; ++row) {
    float* const at = x[row];
    for (int c = 0; c < width; c += kLanes) store(at + c, asinh(load(at + c) * load(scale + c)));
  }
}

void unpad(int rows, int width, Rows from, float* out) {
  for (int row = 0; row < rows; ++row) {
    __builtin_memcpy(out + int64_t{row} * width, from[row], width * sizeof(float));
  }
}

void softmax(int rows, int width, Rows logits, float* out) {
  for (int row = 0; row < rows; ++row) {
    float* const x = logits[row];
    Vec top = splat(kLowest), total{};
    for (int c = 0; c < width; c += kLanes) top = within(c, width) ? max(top, load(x + c)) : top;
    top = max_across(top);
    for (int c = 0; c < width; c += kLanes) {
      const Vec weight = exp2(within(c, width) ? (load(x + c) - top) * kLog2E : splat(kLowest));
      store(x + c, weight);
      total += weight;
    }
    total = add_across(total);
    for (int c = 0; c < width; c += kLanes) store(x + c, load(x + c) / total);
  }
  unpad(rows, width, logits, out);
}

void sigmoid(int rows, int width, Rows logits, float* out) {
  for (int row = 0; row < rows; ++row) {
    float* const at = logits[row];
    for (int c = 0; c < width; c += kLanes) {
      const Vec x = load(at + c), small = exp2(min(x, -x) * kLog2E);
      store(at + c, (x < 0 ? small : splat(1)) / (1 + small));
    }
  }
  unpad(rows, width, logits, out);
}

}  // namespace
}  // namespace vrf
