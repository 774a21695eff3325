// Independent multiply-adds on registers: as fast as this processor can go. Unlike the product,
// this is built for the machine that runs it.
#if defined(__AVX512F__)
constexpr int kLanes = 16, kChains = 24;
#elif defined(__AVX__)
constexpr int kLanes = 8, kChains = 12;
#elif defined(__aarch64__)
constexpr int kLanes = 4, kChains = 24;
#else
constexpr int kLanes = 4, kChains = 12;
#endif
using Vec = float __attribute__((vector_size(4 * kLanes)));

// Does about `count` multiply-adds.
extern "C" float multiply_add(long count, float factor, float term) {
  Vec chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = Vec{} + static_cast<float>(i);
  for (; count > 0; count -= kLanes * kChains) {
#pragma GCC unroll 24
    for (Vec& chain : chains) chain = chain * factor + term;
  }
  float total = 0;
  for (const Vec& chain : chains) {
    for (int lane = 0; lane < kLanes; ++lane) total += chain[lane];
  }
  return total;
}
