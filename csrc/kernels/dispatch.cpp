#include "kernels/dispatch.h"

#include <stdexcept>

#if defined(__x86_64__)
#include <cpuid.h>
#elif !defined(__APPLE__)
#include <sys/auxv.h>
#endif

namespace vrf {

extern const Kernels kernels_baseline, kernels_avx2, kernels_avxvnni, kernels_avx512,
    kernels_avx512vnni, kernels_neon, kernels_neondot;

std::vector<const Kernels*> available_kernels() {
  std::vector<const Kernels*> tables;
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    if (__builtin_cpu_supports("avx512vnni")) tables.push_back(&kernels_avx512vnni);
    tables.push_back(&kernels_avx512);
  }
#if defined(VRF_AVXVNNI)
  unsigned features, unused;
  if (avx2 && __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) &&
      features & bit_AVXVNNI) {
    tables.push_back(&kernels_avxvnni);
  }
#endif
  if (avx2) tables.push_back(&kernels_avx2);
  tables.push_back(&kernels_baseline);
#else
#if defined(__APPLE__)
  tables.push_back(&kernels_neondot);
#else
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) tables.push_back(&kernels_neondot);
#endif
  tables.push_back(&kernels_neon);
#endif
  return tables;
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
