// One vector type and its arithmetic, on the compiler's vector extensions.
//
// The kernels are compiled once per instruction set. Everything here has internal linkage, and no
// kernel calls an inline function of the standard library: the linker keeps one copy of those, and
// might hand the AVX one to the baseline path.
#pragma once

#include <cstdint>
#include <utility>

#include "kernels/kernels.h"

#define VRF_INLINE [[gnu::always_inline]] inline
#define VRF_UNROLL _Pragma("GCC unroll 16")

namespace vrf {
namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 16, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kLanes = 8, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kLanes = 4, kRegisters = 32;
#else
constexpr int kLanes = 4, kRegisters = 16;
#endif

using Vec = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using UnalignedVec = float __attribute__((vector_size(4 * kLanes), aligned(4)));
using Lanes = std::make_integer_sequence<int, kLanes>;

constexpr float kLog2E = 1.44269504089f, kLn2 = 0.69314718056f;
constexpr float kLowest = -1e30f;

VRF_INLINE int smaller(int a, int b) { return a < b ? a : b; }
VRF_INLINE int round_up(int n, int step) { return (n + step - 1) / step * step; }

VRF_INLINE Vec load(const float* from) { return *reinterpret_cast<const UnalignedVec*>(from); }
VRF_INLINE void store(float* to, Vec v) { *reinterpret_cast<UnalignedVec*>(to) = v; }
// For a vector that is used twice. Compilers would load it each time, and loads are the limit.
VRF_INLINE Vec load_once(const float* from) {
  Vec v = load(from);
#if defined(__AVX2__) && !defined(__AVX512F__)
  asm("" : "+v"(v));
#endif
  return v;
}
VRF_INLINE Vec splat(float x) { return x - Vec{}; }
VRF_INLINE Vec max(Vec a, Vec b) { return a > b ? a : b; }
VRF_INLINE Vec magnitude(Vec v) { return Vec(Ints(v) & 0x7fffffff); }
VRF_INLINE Vec min(Vec a, Vec b) { return a < b ? a : b; }

template <int... I>
VRF_INLINE Ints lane_numbers(std::integer_sequence<int, I...>) {
  return Ints{I...};
}

// Whether each lane of the vector at `column` lies within `width`.
VRF_INLINE Ints within(int column, int width) { return lane_numbers(Lanes{}) < width - column; }

template <int Distance, int... I>
VRF_INLINE Vec swap_lanes(Vec v, std::integer_sequence<int, I...>) {
#if defined(__clang__)
  return __builtin_shufflevector(v, v, (I ^ Distance)...);
#else
  return __builtin_shuffle(v, Ints{(I ^ Distance)...});
#endif
}

// Every lane gets the sum of the lanes that equal it modulo Period.
template <int Period = 1>
VRF_INLINE Vec add_across(Vec v) {
  if constexpr (Period < kLanes) {
    v = add_across<2 * Period>(v);
    v += swap_lanes<Period>(v, Lanes{});
  }
  return v;
}

template <int Period = 1>
VRF_INLINE Vec max_across(Vec v) {
  if constexpr (Period < kLanes) {
    v = max_across<2 * Period>(v);
    v = max(v, swap_lanes<Period>(v, Lanes{}));
  }
  return v;
}

VRF_INLINE Vec sqrt(Vec v) {
  float lanes[kLanes];
  store(lanes, v);
  _Pragma("omp simd") for (int i = 0; i < kLanes; ++i) lanes[i] = __builtin_sqrtf(lanes[i]);
  return load(lanes);
}

// 2^x for x <= 0, to a relative 2e-7. It stops at 2^-80, well clear of slow denormals.
VRF_INLINE Vec exp2(Vec x) {
  constexpr float kRound = 12582912.0f;  // 1.5 * 2^23: adding it leaves the integer in the low bits
  x = max(x, splat(-80));
  const Vec shifted = x + kRound;
  const Vec f = x - (shifted - kRound);
  Vec p = f * 1.32764718e-3f + 9.67554133e-3f;
  p = p * f + 5.55071327e-2f;
  p = p * f + 2.40221197e-1f;
  p = p * f + 6.93146967e-1f;
  p = p * f + 1.00000007f;
  return reinterpret_cast<Vec>(reinterpret_cast<Ints>(p) + (reinterpret_cast<Ints>(shifted) << 23));
}

// ln x for normal x > 0, from x = m * 2^e with m near 1 and the series of 2 atanh((m-1) / (m+1)).
VRF_INLINE Vec log(Vec x) {
  constexpr int32_t kHalfRootTwo = 0x3f3504f3;
  const Ints bits = reinterpret_cast<Ints>(x);
  const Ints e = (bits - kHalfRootTwo) >> 23;
  const Vec m = reinterpret_cast<Vec>(bits - (e << 23));
  const Vec s = (m - 1) / (m + 1), t = s * s;
  const Vec series = (((t * (2.0f / 9) + 2.0f / 7) * t + 2.0f / 5) * t + 2.0f / 3) * t + 2;
  return __builtin_convertvector(e, Vec) * kLn2 + s * series;
}

VRF_INLINE Vec asinh(Vec x) {
  const Vec size = min(max(x, -x), splat(1e18f));  // whose square is finite
  const Vec y = log(size + sqrt(size * size + 1));
  return x < 0 ? -y : y;
}

}  // namespace
}  // namespace vrf
