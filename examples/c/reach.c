/* A scripted hand reaches for a cup, at 30 frames a second. Usage: reach MODEL */
#include <stdio.h>
#include <vrf_fast/vrf.h>

enum { HAND = 7, CUP = 9 };

static int fail(void) {
  fprintf(stderr, "%s\n", vrf_last_error());
  return 1;
}

int main(int argc, char** argv) {
  vrf_model* model;
  vrf_stream* stream;
  if (vrf_model_load(argc > 1 ? argv[1] : "tabletop.safetensors", &model)) return fail();
  if (vrf_stream_create(model, 640, 480, VRF_MAX_TRACKS, &stream)) return fail();
  const int32_t hand = vrf_model_category(model, "hand"), cup = vrf_model_category(model, "cup");
  const int32_t holding = vrf_model_predicate(model, "holding");

  for (int frame = 0; frame <= 90; ++frame) {
    const double reach = frame < 45 ? 0 : (frame - 45) / 45.0;
    const double x = 311 + 142 * reach, y = 380 - 58 * reach;
    const vrf_box boxes[] = {{HAND, hand, {x, y, x + 38, y + 40}},
                             {CUP, cup, {463, 319, 509, 369}}};
    const vrf_result* result;
    if (vrf_stream_update(stream, frame / 30.0, boxes, 2, NULL, &result)) return fail();
    if (!result) continue;
    printf("%.1f s: P(holding) now %.2f, in 1 s %.2f\n", result->seconds,
           vrf_probability(result, HAND, CUP, 0, holding),
           vrf_probability(result, HAND, CUP, 3, holding));
  }
  vrf_stream_free(stream);
  vrf_model_free(model);
  return 0;
}
