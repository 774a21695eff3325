// Exact products of 8-bit numbers. Only `add_dot` differs between processors, and every one of them
// gives the same sums.
//
// A 32-bit *word* holds kGroup neighbouring values of a row. Where there is no instruction for
// bytes they are widened to 16 bits: AVX2's own byte product saturates.
#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#include <type_traits>

#include "kernels/simd.h"

namespace vrf {
namespace {

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
constexpr int kGroup = 4, kOffset = 128;  // VNNI takes one side unsigned
#elif defined(__ARM_FEATURE_DOTPROD)
constexpr int kGroup = 4, kOffset = 0;
#else
constexpr int kGroup = 2, kOffset = 0;
#endif

// Adds, in each lane, the dot product of a word of `x` and a word of `w`.
VRF_INLINE void add_dot(Ints& sums, Ints x, Ints w) {
#if defined(__AVX512VNNI__)
  sums = Ints(_mm512_dpbusd_epi32(__m512i(sums), __m512i(x), __m512i(w)));
#elif defined(__AVXVNNI__)
  sums = Ints(_mm256_dpbusd_avx_epi32(__m256i(sums), __m256i(x), __m256i(w)));
#elif defined(__AVX512F__)
  sums += Ints(_mm512_madd_epi16(__m512i(x), __m512i(w)));
#elif defined(__AVX2__)
  sums += Ints(_mm256_madd_epi16(__m256i(x), __m256i(w)));
#elif defined(__x86_64__)
  sums += Ints(_mm_madd_epi16(__m128i(x), __m128i(w)));
#elif defined(__ARM_FEATURE_DOTPROD)
  sums = Ints(vdotq_s32(int32x4_t(sums), int8x16_t(x), int8x16_t(w)));
#else
  sums = Ints(vpadalq_s16(int32x4_t(sums), vmulq_s16(int16x8_t(x), int16x8_t(w))));
#endif
}

// Rounds to the nearest of 255 levels. Only a product and a truncation are in floating point, so a
// fused multiply-add cannot change the result.
void quantise(int rows, int width, ConstRows input, const float* factors, Rows out, float* scales) {
  using Value = std::conditional_t<kGroup == 4, uint8_t, int16_t>;
  typedef Value Values __attribute__((vector_size(sizeof(Value) * kLanes)));
  const int last = round_up(width, kLanes) - kLanes;
  // The row may end where its memory does.
  const auto tail = [&](const float* x) __attribute__((always_inline)) {
    if (width == last + kLanes) return load(x + last);
    float lanes[kLanes] = {};
    for (int c = last; c < width; ++c) lanes[c - last] = x[c];
    return load(lanes);
  };
  for (int row = 0; row < rows; ++row) {
    const float* const x = input[row];
    Vec top = max(magnitude(tail(x)), splat(1e-30f));
    for (int c = 0; c < last; c += kLanes) top = max(top, magnitude(load(x + c)));
    scales[row] = max_across(top)[0];
  }
  for (int row = 0; row < rows; ++row) {
    const float* const x = input[row];
    const float halves = 254 / scales[row];
    auto* const to = reinterpret_cast<char*>(out[row]);
    const auto put = [&](int c, Vec v) __attribute__((always_inline)) {
      const Ints twice = __builtin_convertvector(v * halves, Ints);
      const Values values =
          __builtin_convertvector(((twice - (twice >= 0)) >> 1) + kOffset, Values);
      __builtin_memcpy(to + c * sizeof(Value), &values, sizeof values);
    };
    for (int c = 0; c < last; c += kLanes) put(c, load(x + c));
    put(last, tail(x));
    scales[row] *= factors ? factors[row] * (1.0f / 127) : 1.0f / 127;
  }
}

}  // namespace
}  // namespace vrf
