#include "model/tensors.h"

#include <cmath>
#include <stdexcept>
#include <utility>

namespace vrf {
namespace {

std::string describe(const Tensors::Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "(" + text + ")";
}

[[noreturn]] void refuse(const std::string& name, const std::string& cause) {
  throw std::invalid_argument("the tensor '" + name + "' " + cause);
}

}  // namespace

void Tensors::add(const std::string& name, const float* data, Shape shape) {
  views_[name] = {data, std::move(shape)};
}

Matrix Tensors::matrix(const std::string& name, int rows, int columns) {
  return take(name, {rows, columns});
}

Matrix Tensors::vector(const std::string& name, int size) { return take(name, {size}); }

Matrix Tensors::weight(const std::string& layer, int inputs, int outputs) {
  return matrix(layer + ".weight", outputs, inputs).transposed();
}

void Tensors::check_all_taken() const {
  if (!views_.empty()) refuse(views_.begin()->first, "is no part of this model");
}

Matrix Tensors::take(const std::string& name, const Shape& shape) {
  const auto found = views_.find(name);
  if (found == views_.end()) refuse(name, "is missing");
  if (found->second.shape != shape) {
    refuse(name, "has shape " + describe(found->second.shape) + ", not " + describe(shape));
  }
  Matrix out(shape.size() == 2 ? static_cast<int>(shape[0]) : 1, static_cast<int>(shape.back()));
  const float* value = found->second.data;
  for (int r = 0; r < out.rows(); ++r) {
    for (int c = 0; c < out.columns(); ++c, ++value) {
      if (!std::isfinite(*value)) refuse(name, "holds a value that is not finite");
      out(r, c) = *value;
    }
  }
  views_.erase(found);
  return out;
}

}  // namespace vrf
