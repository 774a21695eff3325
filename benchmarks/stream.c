/* Times the C library. Usage: stream MODEL CATEGORY TRACKS KEY_FRAMES
 * Prints the microseconds of a key frame's update (median and 99th percentile), and the mean of
 * the frames between. Every pair has a label, which changes about every ten key frames. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <vrf_fast/vrf.h>

enum { MOST = 8, WARM_UP = 50 };

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int rising(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(int argc, char** argv) {
  vrf_model* model;
  vrf_stream* stream;
  if (argc != 5 || atoi(argv[3]) > MOST || vrf_model_load(argv[1], &model)) return 1;
  if (vrf_stream_create(model, 640, 480, VRF_MAX_TRACKS, &stream)) return 1;
  const vrf_model_info* info = vrf_model_describe(model);
  const int tracks = atoi(argv[3]), count = atoi(argv[4]);

  vrf_box boxes[MOST];
  vrf_relation relations[MOST * MOST];
  vrf_crop crops[MOST * MOST];
  float* visual = malloc(MOST * MOST * info->visual_width * sizeof *visual);
  vrf_extras extras = {sizeof extras, relations, 0, 1, crops, 0, visual};
  for (int i = 0; i < MOST * MOST * info->visual_width; ++i) visual[i] = rand() % 100 / 50.0f - 1;
  for (int i = 0; i < tracks; ++i) {
    for (int j = 0; j < tracks; ++j) {
      if (i != j) relations[extras.relation_count++] = (vrf_relation){i, j, rand() % 5};
      if (i <= j) crops[extras.crop_count++] = (vrf_crop){{i, j}};
    }
  }

  double *times = malloc(count * sizeof *times), between = 0;
  for (int key = -WARM_UP; key < count; ++key) {
    for (int i = 0; i < tracks; ++i) {
      const double x = rand() % 500, y = rand() % 400;
      boxes[i] = (vrf_box){i, vrf_model_category(model, argv[2]), {x, y, x + 90, y + 70}};
    }
    for (size_t i = 0; i < extras.relation_count; ++i) {
      if (rand() % 10 == 0) relations[i].predicate = rand() % 5;
    }
    const vrf_result* result;
    const double start = microseconds();
    if (vrf_stream_update(stream, key / 3.0, boxes, tracks, &extras, &result)) return 1;
    const double middle = microseconds();
    if (result->count != extras.relation_count) return 1;
    for (int i = 1; i < 10; ++i) {
      vrf_stream_update(stream, key / 3.0 + i / 30.0, boxes, tracks, &extras, &result);
    }
    if (key < 0) continue;
    between += (microseconds() - middle) / 9 / count;
    times[key] = middle - start;
  }
  qsort(times, count, sizeof *times, rising);
  printf("%f %f %f\n", times[count / 2], times[count * 99 / 100], between);
}
