// Checks kernels that Python cannot reach, such as NEON's and AVX-512's in emulation, against a
// recording made where the Python tests run:
//
//   native/kernels_test --record | qemu-aarch64 cross/kernels_test
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "model/buffer.h"
#include "tests/tables.h"

namespace vrf {
namespace {

using Floats = std::vector<float>;

// Runs every kernel on seeded input, at sizes on both sides of every tile's edges.
class Exercise {
 public:
  explicit Exercise(const Kernels& kernels) : k_(kernels) {
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 17}) {
      for (const int width : {16, 32, 48, 80}) matmul(rows, 3 * rows - 2, width);
      for (const int width : {3, 16, 37}) rowwise(rows, width);
      geometry(rows);
    }
    for (const int heads : {1, 2, 4, 8, 16, 48}) {
      for (const int keys : {1, 5, 6, 15}) {
        for (const bool causal : {false, true}) attention(std::min(keys, 6), keys, heads, causal);
      }
    }
  }

  Floats results;
  bool skips_exactly = true;

 private:
  Floats noise(int count, float low = -1, float high = 1) {
    Floats values(count);
    for (float& value : values) value = low + (high - low) * (random_() % 4096 / 4096.0f);
    return values;
  }

  void keep(const Floats& values) { results.insert(results.end(), values.begin(), values.end()); }

  // A third of the input's columns are zero, and another third but for one row.
  void matmul(int rows, int depth, int width) {
    const Floats weights = noise(depth * width), scale = noise(rows), bias = noise(width);
    Floats input = noise(rows * depth), panels, dense = noise(rows * width), sparse = dense;
    for (int row = 0; row < rows; ++row) {
      for (int k = 0; k < depth; ++k) {
        if (k % 3 == 1 || (k % 3 == 2 && row != k % rows)) input[row * depth + k] = 0;
      }
    }
    for (int left = 0; left < width; left += k_.panel) {
      for (auto row = weights.begin(); row != weights.end(); row += width) {
        panels.insert(panels.end(), row + left, row + std::min(left + k_.panel, width));
      }
    }
    Matmul product{rows,         depth,         width, {input.data(), depth}, panels.data(),
                   scale.data(), {bias.data()}, {},    rows % 2 == 0,         {}};
    product.residual = product.out = {dense.data(), width};
    const int64_t all = k_.matmul(product);
    std::vector<uint16_t> live(rows * (depth + 1));
    product.live = live.data();
    product.residual = product.out = {sparse.data(), width};
    const int64_t some = k_.matmul(product);
    skips_exactly &= sparse == dense && (some < all || depth < kPad);
    keep(dense);
  }

  void rowwise(int rows, int width) {
    const int stride = padded(width);
    const Floats scale = noise(std::max(rows, stride)), nodes = noise(3 * stride);
    Floats x(rows * stride), out(rows * width), deviation(padded(rows)), star(3 * stride);
    for (int row = 0; row < rows; ++row)
      std::copy_n(noise(width, -4, 4).begin(), width, &x[row * stride]);
    const Rows all{x.data(), stride};
    k_.inverse_deviation(rows, width, all, deviation.data());
    keep({deviation.begin(), deviation.begin() + rows});
    k_.sum({rows, stride, all, {nodes.data()}, scale.data(), scale.data(), all});
    k_.squash(rows, stride, scale.data(), all);
    keep(x);
    for (const auto head : {k_.sigmoid, k_.softmax}) {
      head(rows, width, all, out.data());
      keep(out);
    }
    const float* const node = nodes.data();
    k_.graph_convolution({{node, node + 1, node + 2}, {node + 3, node + 4, node + 5}}, stride,
                         scale.data(), star.data());
    keep(star);
  }

  void geometry(int rows) {
    Floats boxes;
    for (int row = 0; row <= rows; ++row) {
      for (const float low : {0.0f, 0.4f, 0.0f, 0.4f}) {
        for (const float corner : noise(2, low, low + 0.3f)) boxes.push_back(corner);
      }
      boxes.push_back(row % 4 != 3);
    }
    Floats own(rows * kBoxMotionWidth), pair(rows * kPairMotionWidth);
    k_.box_motion(rows, {boxes.data(), 9}, {own.data(), kBoxMotionWidth});
    k_.pair_motion(rows, {boxes.data(), 9}, {boxes.data() + 9, 9}, {pair.data(), kPairMotionWidth});
    keep(own);
    keep(pair);
  }

  void attention(int queries, int keys, int heads, bool causal) {
    constexpr int kWidth = 96;
    const Floats query = noise(queries * kWidth), key = noise(keys * kWidth),
                 value = noise(keys * kWidth);
    Floats out(queries * kWidth), scratch(keys * ((queries + 1) * heads + kPad));
    k_.attention({queries, keys, heads, kWidth, causal, query.data(), key.data(), value.data(),
                  kWidth, kWidth, out.data(), kWidth, scratch.data()});
    keep(out);
  }

  const Kernels& k_;
  std::mt19937 random_;
};

}  // namespace
}  // namespace vrf

int main(int arguments, char**) {
  const auto tables = vrf::tested_kernels();
  if (arguments > 1) {
    for (const float value : vrf::Exercise(*tables.back()).results) std::printf("%a\n", value);
    return 0;
  }
  vrf::Floats expected;
  for (float value; std::scanf("%a", &value) == 1;) expected.push_back(value);
  bool passed = true;
  for (const vrf::Kernels* table : tables) {
    const vrf::Exercise exercise(*table);
    const vrf::Floats& actual = exercise.results;
    const bool same = exercise.skips_exactly &&
                      std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(),
                                 [](float a, float b) { return std::fabs(a - b) <= 2e-5f; });
    std::printf("%s: %zu values %s\n", table->name, actual.size(), same ? "agree" : "DIFFER");
    passed &= same;
  }
  return !passed;
}
