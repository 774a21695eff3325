// Chooses a kernel table at run time.
#pragma once

#include <string>
#include <vector>

#include "kernels/kernels.h"

namespace vrf {

// The tables that this processor can run, fastest first.
std::vector<const Kernels*> available_kernels();

// The table called `name`, or the fastest if it is empty. Throws if the processor cannot run it.
const Kernels& choose_kernels(const std::string& name);

}  // namespace vrf
