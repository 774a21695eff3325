// What the tests of the C library share.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "vrf_fast/vrf.hpp"

#define EXPECT(condition)                                                \
  if (!(condition)) {                                                    \
    std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
    std::exit(1);                                                        \
  }

// Hands and cups that wander, hide, and are replaced by new tracks.
class Crowd {
 public:
  Crowd(const vrf_fast::Model& model, int tracks, unsigned seed) : random_(seed) {
    for (int i = 0; i < tracks; ++i) {
      all_.push_back({next_id_++, model.category(i % 2 ? "cup" : "hand"), {}});
    }
    shown_.reserve(tracks);
  }

  const std::vector<vrf_box>& next() {
    shown_.clear();
    for (vrf_box& box : all_) {
      if (random_() % 200 == 0) box.id = next_id_++;
      const double x = random_() % 500, y = random_() % 400;
      box = {box.id, box.category, {x, y, x + 60, y + 50}};
      if (random_() % 10) shown_.push_back(box);
    }
    return shown_;
  }

 private:
  std::minstd_rand random_;
  int64_t next_id_ = 0;
  std::vector<vrf_box> all_, shown_;
};
