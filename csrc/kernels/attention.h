// Attention over a few keys, vectorised across heads.
//
// With fewer heads than lanes, a vector holds several channels of every head, and `Group` is the
// number of heads; otherwise it is the number of lanes. Scores are stored as [key][query][head]
// with no gaps, so the softmax is element-wise and fills its lanes either way.
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include "kernels/simd.h"

namespace vrf {
namespace {

constexpr int kQueryTile = 2, kKeyTile = 5, kChannelTile = 4;

template <int Group, int... I>
VRF_INLINE Vec repeat_lanes(const float* from, std::integer_sequence<int, I...>) {
  return Vec{from[I % Group]...};
}

// `Group` floats, repeated to fill a vector.
template <int Group>
VRF_INLINE Vec repeat(const float* from) {
  if constexpr (Group == kLanes) return load(from);
#if defined(__AVX512F__)
  // Compilers do not find these one-instruction loads.
  if constexpr (Group == 4) return _mm512_maskz_broadcast_f32x4(0xffff, _mm_loadu_ps(from));
  if constexpr (Group == 8) return _mm512_maskz_broadcast_f32x8(0xffff, _mm256_loadu_ps(from));
#elif defined(__AVX2__)
  if constexpr (Group == 4) return _mm256_broadcast_ps(reinterpret_cast<const __m128*>(from));
#endif
  return repeat_lanes<Group>(from, Lanes{});
}

// Tiles that overhang an edge repeat the last row, which saves a kernel for every remainder.
template <int Group>
VRF_INLINE void score(const Attention& a, int step, int score_stride) {
  for (int q = 0; q < a.queries; q += kQueryTile) {
    const float* query[kQueryTile];
    VRF_UNROLL for (int i = 0; i < kQueryTile; ++i) {
      query[i] = a.query + smaller(q + i, a.queries - 1) * a.query_stride;
    }
    for (int k = 0; k < a.keys; k += kKeyTile) {
      const float* key[kKeyTile];
      VRF_UNROLL for (int j = 0; j < kKeyTile; ++j) {
        key[j] = a.key + smaller(k + j, a.keys - 1) * a.key_stride;
      }
      for (int head = 0; head < step; head += kLanes) {
        Vec sums[kKeyTile][kQueryTile] = {};
        for (int64_t c = head; c < a.width; c += step) {
          VRF_UNROLL for (int j = 0; j < kKeyTile; ++j) {
            const Vec own = load_once(key[j] + c);
            VRF_UNROLL for (int i = 0; i < kQueryTile; ++i) sums[j][i] += load(query[i] + c) * own;
          }
        }
        VRF_UNROLL for (int j = 0; j < kKeyTile; ++j) {
          float* const to =
              a.scratch + smaller(k + j, a.keys - 1) * score_stride + q * a.heads + head;
          VRF_UNROLL for (int i = 0; i < kQueryTile; ++i) {
            const Vec total = add_across<Group>(sums[j][i]);
            __builtin_memcpy(to + i * a.heads, &total, Group * sizeof(float));
          }
        }
      }
    }
  }
}

VRF_INLINE void normalise(const Attention& a, int score_stride) {
  float* const end = a.scratch + a.keys * score_stride;
  for (int column = 0; column < score_stride; column += kLanes) {
    float* const first = a.scratch + column;
    if (a.causal) {
      // Query q sees keys up to keys - queries + q.
      for (int q = 1; q < a.queries; ++q) {
        float* const at = first + (a.keys - a.queries + q) * score_stride;
        store(at, within(column, q * a.heads) ? splat(kLowest) : load(at));
      }
    }
    Vec top = splat(kLowest), total{};
    for (float* at = first; at < end; at += score_stride) top = max(top, load(at));
    for (float* at = first; at < end; at += score_stride) {
      const Vec weight = exp2(load(at) - top);
      store(at, weight);
      total += weight;
    }
    const Vec inverse = 1 / total;
    for (float* at = first; at < end; at += score_stride) store(at, load(at) * inverse);
  }
}

template <int Group>
VRF_INLINE void mix(const Attention& a, int step, int score_stride) {
  for (int head = 0; head < step; head += kLanes) {
    for (int c = head; c < a.width; c += kChannelTile * step) {
      int64_t channel[kChannelTile];
      VRF_UNROLL for (int j = 0; j < kChannelTile; ++j) {
        channel[j] = smaller(c + j * step, a.width - step + head);
      }
      for (int q = 0; q < a.queries; q += kQueryTile) {
        Vec sums[kQueryTile][kChannelTile] = {};
        const float* weights = a.scratch + q * a.heads + head;
        const float* value = a.value;
        for (int k = 0; k < a.keys; ++k, weights += score_stride, value += a.key_stride) {
          VRF_UNROLL for (int j = 0; j < kChannelTile; ++j) {
            const Vec own = load_once(value + channel[j]);
            VRF_UNROLL for (int i = 0; i < kQueryTile; ++i) {
              sums[i][j] += repeat<Group>(weights + i * a.heads) * own;
            }
          }
        }
        VRF_UNROLL for (int i = 0; i < kQueryTile; ++i) {
          if (q + i == a.queries) break;
          float* const to = a.out + (q + i) * a.out_stride;
          VRF_UNROLL for (int j = 0; j < kChannelTile; ++j) store(to + channel[j], sums[i][j]);
        }
      }
    }
  }
}

template <int Group = kLanes>
void attention(const Attention& given) {
  if constexpr (Group > 1) {
    if (given.heads < Group) return attention<Group / 2>(given);
  }
  Attention a = given;  // a copy, which no store can alias
  if constexpr (Group < kLanes) a.heads = Group;
  const int step = Group < kLanes ? kLanes : a.heads;  // between vectors of the same heads
  const int score_stride = round_up(round_up(a.queries, kQueryTile) * a.heads, kLanes);
  score<Group>(a, step, score_stride);
  normalise(a, score_stride);
  mix<Group>(a, step, score_stride);
}

}  // namespace
}  // namespace vrf
