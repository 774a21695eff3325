// A model file's named arrays, checked as they are taken: each must be there, have its shape and
// be finite, and none may be left over.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/matrix.h"

namespace vrf {

class Tensors {
 public:
  using Shape = std::vector<int64_t>;

  // Borrows `data`, which is row-major.
  void add(const std::string& name, const float* data, Shape shape);

  Matrix matrix(const std::string& name, int rows, int columns);
  // As one row.
  Matrix vector(const std::string& name, int size);
  // A linear layer's weight, turned to inputs x outputs.
  Matrix weight(const std::string& layer, int inputs, int outputs);

  void check_all_taken() const;

 private:
  struct View {
    const float* data;
    Shape shape;
  };

  Matrix take(const std::string& name, const Shape& shape);

  std::map<std::string, View> views_;
};

}  // namespace vrf
