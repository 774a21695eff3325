// Every table's int8 product must equal a plain loop's, to the last bit of every sum.
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "model/linear.h"
#include "tests/tables.h"

namespace vrf {
namespace {

// Whole numbers, with 127 in every row and column, so that every scale is 1 and floats hold the
// sums exactly. With `extreme` all are +-127, which saturates a careless product of bytes.
bool exact(const Kernels& kernels, int rows, int depth, int outputs, bool extreme) {
  std::mt19937 random(rows + depth + outputs);
  const auto draw = [&](int k) {
    const int level = static_cast<int>(random() % 255) - 127;
    return extreme || k == depth - 1 ? (level < -100 ? -127 : 127) : level;
  };
  std::vector<float> input(rows * depth), scales(rows);
  Matrix weight(depth, outputs);
  for (int k = 0; k < depth; ++k) {
    // Off the levels by less than half, so that rounding is tested too.
    const float nudge = extreme || k == depth - 1 ? 0 : 0.45f;
    for (int r = 0; r < rows; ++r) {
      const int level = draw(k);
      input[r * depth + k] = level + (std::abs(level) == 127 ? 0 : r % 2 ? nudge : -nudge);
    }
    for (int c = 0; c < outputs; ++c) weight(k, c) = draw(k);
  }

  const Linear layer(weight, kernels, Precision::kInt8);
  Buffer word_buffer, out_buffer;
  const Rows words = word_buffer.rows(rows, padded(layer.words));
  const Rows out = out_buffer.rows(rows, layer.width);
  kernels.quantise(rows, depth, {input.data(), depth}, nullptr, words, scales.data());
  kernels.matmul({rows,
                  layer.words,
                  layer.width,
                  words,
                  layer.panels.data(),
                  nullptr,
                  {},
                  {},
                  false,
                  out,
                  layer.columns.data()});
  bool same = true;
  for (int r = 0; r < rows; ++r) {
    same &= std::abs(scales[r] - 1) < 1e-6f;
    for (int c = 0; c < outputs; ++c) {
      double sum = 0;
      for (int k = 0; k < depth; ++k) sum += std::round(input[r * depth + k]) * weight(k, c);
      same &= out[r][c] == sum;
    }
  }
  return same;
}

}  // namespace
}  // namespace vrf

int main() {
  bool passed = true;
  for (const vrf::Kernels* table : vrf::tested_kernels()) {
    int wrong = 0;
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 17}) {
      for (const int depth : {1, 2, 3, 5, 16, 17, 131, 1024}) {
        for (const int outputs : {3, 16, 33, 80}) {
          for (const bool extreme : {false, true})
            wrong += !vrf::exact(*table, rows, depth, outputs, extreme);
        }
      }
    }
    std::printf("%s: int8 sums %s\n", table->name, wrong ? "DIFFER" : "are exact");
    passed &= !wrong;
  }
  return !passed;
}
