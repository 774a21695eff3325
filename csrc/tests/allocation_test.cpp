// Usage: allocation_test TABLETOP. It replaces glibc's allocator, so it cannot run under a
// sanitizer.
#include <malloc.h>

#include "tests/scenes.h"

namespace {

long allocations = 0, failing = -1;

bool may_allocate() { return allocations++ != failing; }

}  // namespace

extern "C" {
void* __libc_malloc(size_t);
void* __libc_memalign(size_t, size_t);
void* malloc(size_t size) { return may_allocate() ? __libc_malloc(size) : nullptr; }
void* aligned_alloc(size_t alignment, size_t size) {
  return may_allocate() ? __libc_memalign(alignment, size) : nullptr;
}
}

namespace {

using vrf_fast::Model;
using vrf_fast::Stream;

// With tracks that come and go, and a clock that loops.
void ten_million_updates(const Model& model) {
  Stream stream(model, 640, 480);
  Crowd crowd(model, 4, 1);
  const auto play = [&](long updates) {
    long forecasts = 0;
    for (long i = 0; i < updates; ++i) {
      if (const vrf_result* r = stream.update(i % 9000 / 30.0, crowd.next())) forecasts += r->count;
    }
    return forecasts;
  };
  const long start = allocations;
  play(1'000'000);
  EXPECT(allocations > start);
  const long warm = allocations;
  const size_t held = mallinfo2().uordblks;
  const long forecasts = play(10'000'000), later = allocations - warm;
  const size_t now = mallinfo2().uordblks;
  std::printf("%ld forecasts, %ld allocations, %zu bytes and then %zu\n", forecasts, later, held,
              now);
  // A key frame that is busier than any before it can still make a buffer grow.
  EXPECT(forecasts > 4'000'000 && later < 10 && now < held + held / 10);
}

void a_steady_state(const Model& model) {
  Stream stream(model, 640, 480);
  Crowd scenes[] = {{model, 6, 2}, {model, 6, 2}};
  long before = 0;
  for (Crowd& crowd : scenes) {
    before = allocations;
    for (int i = 0; i < 30'000; ++i) stream.update(i / 30.0, crowd.next());
  }
  EXPECT(allocations == before);
}

// Each allocation of the first key frames fails in turn.
void out_of_memory(const Model& model) {
  for (long victim = 0;; ++victim) {
    Stream stream(model, 640, 480);
    Crowd crowd(model, 4, 3);
    int failures = 0;
    const vrf_result* result = nullptr;
    failing = allocations + victim;
    for (int i = 0; i < 30; ++i) {
      if (i == 15) failing = -1;
      try {
        result = stream.update(i / 3.0, crowd.next());
      } catch (const vrf_fast::Error& error) {
        EXPECT(error.status == VRF_NO_MEMORY);
        ++failures;
      }
    }
    EXPECT(result && result->count && result->probabilities[0] >= 0);
    if (!failures) {
      EXPECT(victim > 20);
      return;
    }
  }
}

}  // namespace

int main(int, char** argv) {
  const Model model(argv[1]);
  a_steady_state(model);
  out_of_memory(model);
  ten_million_updates(model);
}
