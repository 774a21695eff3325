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
    if (s.scale) {
      const float scale = s.scale[row];
      for (int c = 0; c < s.width; c += kLanes) {
        store(out + c, (load(first + c) + load(second + c)) * scale + load(s.bias + c));
      }
    } else {
      for (int c = 0; c < s.width; c += kLanes) store(out + c, load(first + c) + load(second + c));
    }
  }
}

void inverse_deviation(int rows, int width, ConstRows input, float* out) {
  constexpr float kEpsilon = 1e-5f;
  const float share = 1.0f / static_cast<float>(width);
  const int last = round_up(width, kLanes) - kLanes;
  const Ints real = within(last, width);
  for (int row = 0; row < rows; ++row) {
    const float* const x = input[row];
    Vec total = load(x + last);
    for (int c = 0; c < last; c += kLanes) total += load(x + c);
    const Vec mean = add_across(total) * share;
    const Vec tail = real ? load(x + last) - mean : Vec{};
    Vec squares = tail * tail;
    for (int c = 0; c < last; c += kLanes) squares += (load(x + c) - mean) * (load(x + c) - mean);
    out[row] = add_across(squares)[0];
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
