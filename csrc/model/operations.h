// The kernels applied to a model's layers, with a count of the multiply-adds done.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "model/weights.h"

namespace vrf {

struct Epilogue {
  const float* scale = nullptr;
  ConstRows residual = {};
  const int32_t* bias_rows = nullptr;
  bool relu = false;
};

template <class T>
RowsOf<T> from_column(RowsOf<T> rows, int column) {
  return {rows.base + column, rows.stride, rows.index};
}

template <class T>
RowsOf<T> from_row(RowsOf<T> rows, int row) {
  return {rows[row], rows.stride};
}

template <class T>
RowsOf<T> picked(RowsOf<T> rows, const std::vector<int32_t>& index) {
  return {rows.base, rows.stride, index.data()};
}

// One a thread.
class Operations {
 public:
  explicit Operations(const Weights& weights) : w_(weights), kernels_(weights.kernels) {}

  int64_t multiply_adds() const { return multiply_adds_; }

 protected:
  void linear(const Linear& layer, int rows, ConstRows input, Rows out, const Epilogue& then = {}) {
    const ConstRows bias{layer.bias.values.data(), then.bias_rows ? layer.bias.width : 0,
                         then.bias_rows};
    Matmul product{rows, layer.depth,   layer.width, input, layer.panels.data(), then.scale,
                   bias, then.residual, then.relu,   out,   layer.columns.data()};
    if (layer.words) {
      const Rows words = words_.rows(rows, padded(layer.words));
      kernels_.quantise(rows, layer.depth, input, then.scale, words, scales_.reserve(rows));
      product.depth = layer.words;
      product.input = words;
      product.scale = scales_.data();
    } else if (layer.after_relu) {
      live_.resize(std::max<size_t>(live_.size(), rows * (layer.depth + 1)));
      product.live = live_.data();
    }
    const int64_t multiplied = kernels_.matmul(product);
    multiply_adds_ += (layer.words ? int64_t{rows} * layer.depth : multiplied) * layer.outputs;
  }

  // Each row of `key_value` is a key followed by its value.
  void attend(int queries, ConstRows query, int keys, ConstRows key_value, bool causal, Rows out) {
    float* const scratch = scores_.reserve(int64_t{keys} * ((queries + 1) * w_.heads + kPad));
    kernels_.attention({queries, keys, w_.heads, w_.attention, causal, query.base, key_value.base,
                        key_value.base + w_.attention, query.stride, key_value.stride, out.base,
                        out.stride, scratch});
    multiply_adds_ += int64_t{2} * queries * keys * w_.config.d_model;
  }

  // What is left of a layer norm: one scale a row.
  const float* norm(int rows, ConstRows x, Buffer& out) const {
    kernels_.inverse_deviation(rows, w_.config.d_model, x, out.reserve(padded(rows)));
    return out.data();
  }

  const Weights& w_;
  const Kernels& kernels_;

 private:
  Buffer scores_, words_, scales_;
  std::vector<uint16_t> live_;
  int64_t multiply_adds_ = 0;
};

}  // namespace vrf
