// Usage: reach_cpp MODEL
#include <cstdio>
#include <vrf_fast/vrf.hpp>

int main(int argc, char** argv) {
  vrf_fast::Model model(argc > 1 ? argv[1] : "tabletop.safetensors");
  vrf_fast::Stream stream(model, 640, 480);
  for (int frame = 0; frame < 50; ++frame) {
    const double x = 250 + 4 * frame;
    const std::vector<vrf_box> boxes{{7, model.category("hand"), {x, 325, x + 40, 365}},
                                     {9, model.category("cup"), {460, 320, 506, 370}}};
    const vrf_result* result = stream.update(frame / 30.0, boxes);
    const double seconds = vrf_seconds_until(result, 7, 9, model.predicate("holding"), 0.5);
    if (seconds >= 0) std::printf("a grasp in %.1f s\n", seconds);
  }
}
