#pragma once

#include <pybind11/pybind11.h>

namespace vrf {

void bind_stream(pybind11::module_& module);

}  // namespace vrf
