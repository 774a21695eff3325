#include "model/linear.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

namespace vrf {
namespace {

// `word` gives the four bytes at a row and column.
template <class Word>
void pack(Linear& layer, int rows, int panel, Word word) {
  float* to = layer.panels.reserve(int64_t{rows} * layer.width);
  for (int left = 0; left < layer.width; left += panel) {
    for (int r = 0; r < rows; ++r) {
      for (int c = left; c < std::min(left + panel, layer.width); ++c, ++to) {
        if (c >= layer.outputs) continue;
        const auto bytes = word(r, c);
        std::memcpy(to, &bytes, sizeof *to);
      }
    }
  }
}

}  // namespace

Table::Table(const Matrix& matrix) : width(padded(matrix.columns())) {
  values.reserve(int64_t{matrix.rows()} * width);
  for (int r = 0; r < matrix.rows(); ++r) {
    float* const row = values.data() + int64_t{r} * width;
    for (int c = 0; c < matrix.columns(); ++c) row[c] = static_cast<float>(matrix(r, c));
  }
}

Linear::Linear(const Matrix& weight, const Kernels& kernels, Precision precision)
    : depth(weight.rows()), width(padded(weight.columns())), outputs(weight.columns()) {
  if (precision == Precision::kFloat32 || !depth) {
    pack(*this, depth, kernels.panel,
         [&](int r, int c) { return static_cast<float>(weight(r, c)); });
    return;
  }
  std::vector<double> scales(outputs, 1e-30);
  for (int r = 0; r < depth; ++r) {
    for (int c = 0; c < outputs; ++c) scales[c] = std::max(scales[c], std::abs(weight(r, c)) / 127);
  }
  const int group = kernels.group, bits = 32 / group;
  std::vector<int32_t> starts(outputs);
  words = (depth + group - 1) / group;
  pack(*this, words, kernels.panel, [&](int r, int c) {
    uint32_t word = 0;
    for (int i = 0; i < group && r * group + i < depth; ++i) {
      const auto level = static_cast<int32_t>(std::lrint(weight(r * group + i, c) / scales[c]));
      word |= (static_cast<uint32_t>(level) & ((1u << bits) - 1)) << (i * bits);
      starts[c] -= kernels.offset * level;
    }
    return word;
  });
  std::copy(scales.begin(), scales.end(), columns.reserve(2 * width));
  std::memcpy(columns.data() + width, starts.data(), outputs * sizeof(int32_t));
}

}  // namespace vrf
