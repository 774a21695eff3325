// The processor's own tables of kernels, after those that are emulated.
#pragma once

#include "kernels/dispatch.h"

namespace vrf {

extern const Kernels kernels_emulated_avxvnni, kernels_emulated_avx512, kernels_emulated_avx512vnni;

inline std::vector<const Kernels*> tested_kernels() {
  auto tables = available_kernels();
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    tables.insert(tables.begin(), {&kernels_emulated_avxvnni, &kernels_emulated_avx512,
                                   &kernels_emulated_avx512vnni});
  }
#endif
  return tables;
}

}  // namespace vrf
