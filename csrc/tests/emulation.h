// Included ahead of the kernels, so that their VNNI and AVX-512 forms run on any AVX2 processor.
// The compiler splits wide vectors itself, and SIMDe stands in for the few intrinsics.
#pragma once

#include <immintrin.h>
#include <simde/x86/avx512/broadcast.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/madd.h>

#if defined(EMULATE_avxvnni)
#define __AVXVNNI__ 1
#else
#define __AVX512F__ 1
#endif
#if defined(EMULATE_avx512vnni)
#define __AVX512VNNI__ 1
#endif

#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm512_dpbusd_epi32 simde_mm512_dpbusd_epi32
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm512_maskz_broadcast_f32x4 simde_mm512_maskz_broadcast_f32x4
#define _mm512_maskz_broadcast_f32x8 simde_mm512_maskz_broadcast_f32x8
