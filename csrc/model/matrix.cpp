#include "model/matrix.h"

#include <algorithm>

namespace vrf {
namespace {

void paste(const Matrix& from, Matrix& to, int top, int left) {
  const int rows = std::min(from.rows(), to.rows() - top);
  const int columns = std::min(from.columns(), to.columns() - left);
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < columns; ++c) to(top + r, left + c) = from(r, c);
  }
}

}  // namespace

Matrix Matrix::transposed() const {
  Matrix out(columns_, rows_);
  constexpr int kBand = 8;  // rows that fill a cache line of the result
  for (int top = 0; top < rows_; top += kBand) {
    for (int c = 0; c < columns_; ++c) {
      for (int r = top; r < std::min(top + kBand, rows_); ++r) out(c, r) = (*this)(r, c);
    }
  }
  return out;
}

Matrix Matrix::scaled(double factor) const {
  Matrix out = *this;
  for (double& value : out.values_) value *= factor;
  return out;
}

Matrix Matrix::resized(int rows, int columns) const {
  Matrix out(rows, columns);
  paste(*this, out, 0, 0);
  return out;
}

Matrix Matrix::with_columns(const std::vector<int>& source) const {
  Matrix out(rows_, static_cast<int>(source.size()));
  for (int r = 0; r < rows_; ++r) {
    for (int c = 0; c < out.columns_; ++c) out(r, c) = source[c] < 0 ? 0 : (*this)(r, source[c]);
  }
  return out;
}

Matrix Matrix::operator+(const Matrix& other) const {
  Matrix out = *this;
  for (int r = 0; r < rows_; ++r) {
    for (int c = 0; c < columns_; ++c) out(r, c) += other(other.rows_ == 1 ? 0 : r, c);
  }
  return out;
}

Matrix Matrix::operator*(const Matrix& other) const {
  Matrix out(rows_, other.columns_);
  for (int r = 0; r < rows_; ++r) {
    for (int k = 0; k < columns_; ++k) {
      const double factor = (*this)(r, k);
      for (int c = 0; c < other.columns_; ++c) out(r, c) += factor * other(k, c);
    }
  }
  return out;
}

Matrix stacked(std::initializer_list<Matrix> parts) {
  int rows = 0;
  for (const Matrix& part : parts) rows += part.rows();
  Matrix out(rows, parts.begin()->columns());
  int top = 0;
  for (const Matrix& part : parts) {
    paste(part, out, top, 0);
    top += part.rows();
  }
  return out;
}

Matrix side_by_side(std::initializer_list<Matrix> parts) {
  int columns = 0;
  for (const Matrix& part : parts) columns += part.columns();
  Matrix out(parts.begin()->rows(), columns);
  int left = 0;
  for (const Matrix& part : parts) {
    paste(part, out, 0, left);
    left += part.columns();
  }
  return out;
}

}  // namespace vrf
