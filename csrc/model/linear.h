// A linear layer's weights, packed as one table of kernels wants them.
#pragma once

#include "kernels/kernels.h"
#include "model/buffer.h"
#include "model/matrix.h"

namespace vrf {

enum class Precision { kFloat32, kInt8 };

struct Table {
  Buffer values;
  int width = 0;

  Table() = default;
  explicit Table(const Matrix& matrix);

  ConstRows rows(const int32_t* index, int column = 0) const {
    return {values.data() + column, width, index};
  }
};

struct Linear {
  Buffer panels;
  Table bias;  // one row, or one a category, or none
  int depth = 0, width = 0;
  int outputs = 0;          // the width less its last padding
  bool after_relu = false;  // so that much of its input is zero
  // In int8: the depth in words, and Matmul::columns.
  int words = 0;
  Buffer columns;

  Linear() = default;
  // `weight` is inputs x outputs. In int8, each output's weights get their own scale.
  Linear(const Matrix& weight, const Kernels& kernels, Precision precision);
};

}  // namespace vrf
