// NumPy arrays to and from vectors.
#pragma once

#include <pybind11/numpy.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace vrf {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Shape = std::vector<py::ssize_t>;

inline void check_shape(const py::array& array, const char* name, const Shape& wanted) {
  if (Shape(array.shape(), array.shape() + array.ndim()) == wanted) return;
  throw std::invalid_argument(std::string(name) + " has shape " +
                              std::string(py::str(array.attr("shape"))) + ", not " +
                              std::string(py::str(py::tuple(py::cast(wanted)))));
}

template <class T>
std::vector<T> to_vector(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

// The array takes the vector's memory. `rest` is the shape after the first axis.
template <class T>
Array<T> to_array(std::vector<T>&& items, Shape rest = {}) {
  auto count = static_cast<py::ssize_t>(items.size());
  for (const py::ssize_t size : rest) count /= size;
  rest.insert(rest.begin(), count);
  auto owned = std::make_unique<std::vector<T>>(std::move(items));
  const py::capsule owner(owned.get(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  return Array<T>(rest, owned.release()->data(), owner);
}

}  // namespace vrf
