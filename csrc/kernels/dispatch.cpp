#include "kernels/dispatch.h"

#include <stdexcept>

namespace vrf {

extern const Kernels kernels_baseline, kernels_avx2, kernels_avx512, kernels_neon;

std::vector<const Kernels*> available_kernels() {
#if defined(__x86_64__)
  std::vector<const Kernels*> tables;
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq")) {
    tables.push_back(&kernels_avx512);
  }
  if (avx2) tables.push_back(&kernels_avx2);
  tables.push_back(&kernels_baseline);
  return tables;
#else
  return {&kernels_neon};
#endif
}

const Kernels& choose_kernels(const std::string& name) {
  std::string names;
  for (const Kernels* table : available_kernels()) {
    if (name.empty() || name == table->name) return *table;
    names += (names.empty() ? "" : ", ") + std::string(table->name);
  }
  throw std::invalid_argument("this processor cannot run the instruction set '" + name +
                              "'; it has " + names);
}

}  // namespace vrf
