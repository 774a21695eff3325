/* Forecasts relations from a live tracker.
 *
 * Threads can share a model. A stream serves one thread at a time, and starts none.
 *
 *   vrf_model* model;
 *   vrf_stream* stream;
 *   if (vrf_model_load("tabletop.safetensors", &model)) return puts(vrf_last_error());
 *   if (vrf_stream_create(model, 640, 480, VRF_MAX_TRACKS, &stream)) return puts(vrf_last_error());
 *   vrf_box boxes[] = {{7, vrf_model_category(model, "hand"), {300, 330, 340, 370}},
 *                      {9, vrf_model_category(model, "cup"), {460, 320, 506, 370}}};
 *   const vrf_result* result;
 *   if (vrf_stream_update(stream, seconds, boxes, 2, NULL, &result)) puts(vrf_last_error());
 *   int32_t holding = vrf_model_predicate(model, "holding");
 *   if (vrf_probability(result, 7, 9, 3, holding) > 0.5) puts("a grasp is coming");
 *   vrf_stream_free(stream);
 *   vrf_model_free(model);
 */
#ifndef VRF_FAST_VRF_H
#define VRF_FAST_VRF_H

#include "vrf_fast/types.h"

#define VRF_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum vrf_status {
  VRF_OK = 0,
  VRF_BAD_INPUT = 1,
  VRF_BAD_MODEL = 2, /* the file is unreadable, damaged, or of a newer format */
  VRF_TOO_MANY_TRACKS = 3,
  VRF_NO_MEMORY = 4, /* a stream then loses its history */
  VRF_INTERNAL = 5
} vrf_status;

enum { VRF_FP32 = 0, VRF_INT8 = 1 };

typedef struct vrf_model vrf_model;
typedef struct vrf_stream vrf_stream;

/* Later releases may add fields. */
typedef struct vrf_model_info {
  int32_t category_count, predicate_count;
  const char* const* categories;
  const char* const* predicates;
  int32_t history, steps;
  double step_seconds;
  int32_t visual_width; /* 0 if the model takes no visual features */
  const char* backbone; /* what must make them, or "" */
  const char* instruction_set;
} vrf_model_info;

/* Why this thread's last failing call failed. Its next failure overwrites the text. */
VRF_API const char* vrf_last_error(void);

/* On failure, a call's last argument is set to NULL. The `free` calls accept NULL. */
VRF_API vrf_status vrf_model_load(const char* path, vrf_model** model);
/* `precision` is VRF_FP32, as above, or VRF_INT8, which is faster and slightly less exact. */
VRF_API vrf_status vrf_model_load_as(const char* path, int32_t precision, vrf_model** model);
VRF_API void vrf_model_free(vrf_model* model);
VRF_API const vrf_model_info* vrf_model_describe(const vrf_model* model);
/* A name's number, or VRF_UNKNOWN. ASCII letter case and surrounding spaces do not matter. */
VRF_API int32_t vrf_model_category(const vrf_model* model, const char* name);
VRF_API int32_t vrf_model_predicate(const vrf_model* model, const char* name);

/* `max_tracks`, up to VRF_MAX_TRACKS, bounds an update's time. The model can be freed first. */
VRF_API vrf_status vrf_stream_create(const vrf_model* model, double width, double height,
                                     int32_t max_tracks, vrf_stream** stream);
VRF_API void vrf_stream_free(vrf_stream* stream);
/* Call it for every camera frame. `extras` can be NULL. Between key frames, only `seconds` is read
 * and the result is NULL. A result lasts until the stream's next key frame.
 * After VRF_BAD_INPUT or VRF_TOO_MANY_TRACKS, the stream is as it was. */
VRF_API vrf_status vrf_stream_update(vrf_stream* stream, double seconds, const vrf_box* boxes,
                                     size_t box_count, const vrf_extras* extras,
                                     const vrf_result** result);
/* Whether an update at this time would read its boxes. */
VRF_API int vrf_stream_is_key_frame(const vrf_stream* stream, double seconds);
/* Forgets every track. The next frame is a key frame. */
VRF_API void vrf_stream_reset(vrf_stream* stream);

/* These give -1 if the result is NULL or lacks the pair, step or predicate. */
VRF_API float vrf_probability(const vrf_result* result, int64_t subject_id, int64_t object_id,
                              int32_t step, int32_t predicate);
VRF_API int32_t vrf_likeliest(const vrf_result* result, int64_t subject_id, int64_t object_id,
                              int32_t step);
/* Until the first step where the probability reaches `threshold`. Also -1 if none does. */
VRF_API double vrf_seconds_until(const vrf_result* result, int64_t subject_id, int64_t object_id,
                                 int32_t predicate, double threshold);

#ifdef __cplusplus
}
#endif
#endif
