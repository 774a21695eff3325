/* What goes into a stream and comes out of it. vrf.h has the functions. */
#ifndef VRF_FAST_TYPES_H
#define VRF_FAST_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* A category or predicate that the model lacks. */
#define VRF_UNKNOWN (-1)
/* As a relation's predicate: the pair is known to have none. */
#define VRF_NONE (-2)
/* A track is live from its first key frame until H + 2 pass without it. */
#define VRF_MAX_TRACKS 300

typedef struct vrf_box {
  int64_t id;        /* the tracker's */
  int32_t category;  /* a box of VRF_UNKNOWN is skipped */
  double corners[4]; /* left, top, right, bottom, in pixels */
} vrf_box;

typedef struct vrf_relation {
  int64_t subject_id, object_id;
  int32_t predicate;
} vrf_relation;

/* The union of two tracks' boxes, in either order. A track's own box has its id twice. */
typedef struct vrf_crop {
  int64_t ids[2];
} vrf_crop;

/* What may be known of a frame besides its boxes. Begin with `{sizeof(vrf_extras)}`. */
typedef struct vrf_extras {
  size_t size;
  const vrf_relation* relations;
  size_t relation_count;
  int all_relations; /* whether two boxes with no relation have none. If 0, theirs is unknown */
  const vrf_crop* crops;
  size_t crop_count;
  const float* visual; /* [crop][visual_width] */
} vrf_extras;

/* The pair that a forecast is for. */
typedef struct vrf_pair {
  int64_t subject_id, object_id;
  int32_t subject, object;   /* their categories */
  int32_t key_frames_seen;   /* of the last H, those with both boxes */
  double seconds_since_seen; /* 0 unless the pair is occluded */
} vrf_pair;

/* One key frame's forecasts, by subject id and then object id. Later releases may add fields. */
typedef struct vrf_result {
  double seconds;
  size_t count;
  const vrf_pair* pairs;
  const float* probabilities; /* [pair][step][predicate]. Step 0 is now */
  int32_t steps, predicates;
  double step_seconds;
  int restarted; /* there is no history: this is the first, or follows a pause or a jump back */
  int slow;      /* frames keep coming too seldom to fill the key frames, so motion is unseen */
} vrf_result;

#endif
