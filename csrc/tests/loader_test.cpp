// Usage: loader_test FOLDER. Each file there must give an error that names it, or a working model.
#include <cstring>
#include <filesystem>

#include "tests/scenes.h"

int main(int, char** argv) {
  int refused = 0, worked = 0;
  for (const auto& file : std::filesystem::directory_iterator(argv[1])) {
    try {
      const vrf_fast::Model model(file.path());
      const vrf_model_info& info = model.info();
      const std::vector<vrf_box> boxes{{1, 0, {0, 0, 50, 60}},
                                       {2, info.category_count - 1, {30, 20, 90, 70}}};
      const vrf_crop crops[] = {{{1, 1}}, {{1, 2}}, {{2, 2}}};
      const std::vector<float> visual(3 * info.visual_width, 0.5f);
      const vrf_extras extras{sizeof extras, nullptr, 0, 0, crops, 3, visual.data()};
      vrf_fast::Stream stream(model, 640, 480);
      const vrf_result& result = *stream.update(0, boxes, &extras);
      for (size_t i = 0; i < result.count * result.steps * result.predicates; ++i) {
        EXPECT(result.probabilities[i] >= 0 && result.probabilities[i] <= 1.0001);
      }
      worked += result.count > 0;
    } catch (const vrf_fast::Error& error) {
      EXPECT(error.status == VRF_BAD_MODEL && std::strstr(error.what(), file.path().c_str()));
      ++refused;
    }
  }
  std::printf("%d refused, %d worked\n", refused, worked);
  EXPECT(refused && worked);
}
