// Usage: stream_test TABLETOP. Prints some forecasts, to compare between processors.
#include <cmath>
#include <cstring>
#include <future>

#include "tests/scenes.h"

namespace {

using vrf_fast::Model;
using vrf_fast::Stream;

std::vector<float> play(const Model& model, unsigned seed) {
  Stream stream(model, 640, 480);
  Crowd crowd(model, 4, seed);
  std::vector<float> all;
  for (int frame = 0; frame < 200; ++frame) {
    if (const vrf_result* r = stream.update(frame % 170 / 30.0, crowd.next())) {
      all.insert(all.end(), r->probabilities,
                 r->probabilities + r->count * r->steps * r->predicates);
    }
  }
  return all;
}

void threads_share_a_model(const Model& model) {
  std::vector<std::future<std::vector<float>>> together;
  for (int i = 1; i <= 4; ++i)
    together.push_back(std::async(std::launch::async, play, std::cref(model), i));
  for (int i = 1; i <= 4; ++i) {
    const std::vector<float> alone = play(model, i);
    EXPECT(alone.size() > 1000 && together[i - 1].get() == alone);
  }
}

void misuse_gets_a_status(const char* path) {
  vrf_model* model;
  vrf_stream* stream;
  const vrf_result* result;
  EXPECT(vrf_model_load(nullptr, &model) == VRF_BAD_INPUT && !model);
  EXPECT(vrf_model_load(".", &model) == VRF_BAD_MODEL);
  EXPECT(vrf_model_load("absent", &model) == VRF_BAD_MODEL &&
         std::strstr(vrf_last_error(), "absent"));
  EXPECT(vrf_model_load(path, &model) == VRF_OK);
  EXPECT(vrf_stream_create(model, NAN, 480, 9, &stream) == VRF_BAD_INPUT && !stream);
  EXPECT(vrf_stream_create(model, 640, 480, -1, &stream) == VRF_BAD_INPUT);
  EXPECT(vrf_stream_create(model, 640, 480, 2, &stream) == VRF_OK);
  const int32_t hand = vrf_model_category(model, " Hand"), cup = vrf_model_category(model, "cup");
  const int32_t holding = vrf_model_predicate(model, "holding");
  EXPECT(hand >= 0 && vrf_model_category(model, "han") == VRF_UNKNOWN);
  vrf_model_free(model);

  vrf_box boxes[] = {{7, hand, {0, 0, 40, 40}}, {9, cup, {30, 0, 70, 40}}, {8, 999, {0, 0, 9, 9}}};
  vrf_extras extras{};
  EXPECT(vrf_stream_update(nullptr, 0, boxes, 2, nullptr, &result) == VRF_BAD_INPUT);
  EXPECT(vrf_stream_update(stream, 0, nullptr, 2, nullptr, &result) == VRF_BAD_INPUT);
  EXPECT(vrf_stream_update(stream, 0, boxes, 2, &extras, &result) == VRF_BAD_INPUT);
  EXPECT(vrf_stream_update(stream, INFINITY, boxes, 2, nullptr, &result) == VRF_BAD_INPUT);
  EXPECT(vrf_stream_update(stream, 0, boxes, 3, nullptr, &result) == VRF_BAD_INPUT);
  boxes[2].category = cup;
  EXPECT(vrf_stream_update(stream, 0, boxes, 3, nullptr, &result) == VRF_TOO_MANY_TRACKS &&
         !result);

  const vrf_relation relation{7, 9, holding};
  extras = {sizeof extras, &relation, 1, 0, nullptr, 0, nullptr};
  EXPECT(vrf_stream_update(stream, 0, boxes, 2, &extras, &result) == VRF_OK && result->restarted);
  EXPECT(vrf_likeliest(result, 7, 9, 0) == holding &&
         vrf_probability(result, 7, 9, 0, holding) == 1);
  EXPECT(vrf_seconds_until(result, 7, 9, holding, 0.9) == 0);
  EXPECT(vrf_seconds_until(result, 7, 9, holding, 1.1) == -1);
  EXPECT(vrf_likeliest(result, 7, 8, 0) == -1 && vrf_likeliest(result, 7, 9, 6) == -1);
  EXPECT(vrf_probability(nullptr, 7, 9, 0, 0) == -1 && vrf_probability(result, 7, 9, 0, 99) == -1);
  EXPECT(!vrf_stream_is_key_frame(stream, 0.1) && !vrf_stream_is_key_frame(stream, NAN));
  vrf_stream_reset(stream);
  EXPECT(vrf_stream_is_key_frame(stream, 0.1));
  vrf_stream_free(stream);
}

}  // namespace

int main(int, char** argv) {
  const Model model(argv[1]);
  threads_share_a_model(model);
  misuse_gets_a_status(argv[1]);
  const std::vector<float> all = play(model, 1);
  for (size_t i = all.size() - 360; i < all.size(); ++i) std::printf("%.7f\n", all[i]);
}
