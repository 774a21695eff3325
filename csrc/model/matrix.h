// Plain double-precision matrices, for the algebra that is done once, when a model is loaded.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <vector>

namespace vrf {

class Matrix {
 public:
  Matrix(int rows, int columns)
      : rows_(rows), columns_(columns), values_(static_cast<size_t>(rows) * columns) {}

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  double& operator()(int row, int column) { return values_[at(row, column)]; }
  double operator()(int row, int column) const { return values_[at(row, column)]; }

  Matrix transposed() const;
  Matrix scaled(double factor) const;
  // Cut, or grown with zeros.
  Matrix resized(int rows, int columns) const;
  // Column i is this one's column source[i], or zeros for -1.
  Matrix with_columns(const std::vector<int>& source) const;

  // A one-row right side is added to every row.
  Matrix operator+(const Matrix& other) const;
  Matrix operator*(const Matrix& other) const;

 private:
  size_t at(int row, int column) const { return static_cast<size_t>(row) * columns_ + column; }

  int rows_, columns_;
  std::vector<double> values_;
};

Matrix stacked(std::initializer_list<Matrix> parts);
Matrix side_by_side(std::initializer_list<Matrix> parts);

}  // namespace vrf
