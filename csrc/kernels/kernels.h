// The numeric kernels, as one table of functions for each instruction set. They know nothing of the
// model, allocate nothing, and give a row the same bits whatever other rows share the call.
//
// Unless a kernel says otherwise, a row's width is a multiple of kPad floats, with zero padding.
#pragma once

#include <cstdint>

namespace vrf {

constexpr int kPad = 16;

// Row i starts at base + stride * (index ? index[i] : i). With a null base there are no rows.
template <class T>
struct RowsOf {
  T* base = nullptr;
  int64_t stride = 0;
  const int32_t* index = nullptr;

  // Always inlined, so that no copy built for a wider instruction set reaches the linker.
  [[gnu::always_inline]] T* operator[](int64_t i) const {
    return base + stride * (index ? index[i] : i);
  }
  [[gnu::always_inline]] operator RowsOf<const T>() const { return {base, stride, index}; }
};
using Rows = RowsOf<float>;
using ConstRows = RowsOf<const float>;

// out = relu?(scale * (input @ weights) + bias + residual)
struct Matmul {
  int rows, depth, width;  // the depth can be any number
  ConstRows input;
  const float*
      weights;         // panels of Kernels::panel columns (fewer in the last), each depth x columns
  const float* scale;  // one a row, or null
  ConstRows bias, residual;  // optional; the residual may be `out` itself
  bool relu;
  Rows out;
  // For int8, whose input and weights are words and whose depth counts them: each column's scale,
  // and then what its sum starts from, as an int32.
  const float* columns = nullptr;
  // For float32 input with many zeros: room for rows * (depth + 1) numbers. A tile of rows then
  // passes over each column in which it has only zeros, which changes no sum.
  uint16_t* live = nullptr;
};

// out = scale * (first + second) + bias
struct Sum {
  int rows, width;
  ConstRows first, second;
  const float* scale;  // one a row; null for none, and no bias either
  const float* bias;
  Rows out;
};

// One sequence's attention. Channel j of head h is column j * heads + h, so that heads fill the
// lanes however narrow they are. Queries come scaled such that weights are proportional to 2^score.
struct Attention {
  int queries, keys;
  int heads;  // a power of two, or a multiple of kPad
  int width;
  bool causal;  // the queries are the last of the keys, and each sees no later one
  const float *query, *key, *value;
  int64_t query_stride, key_stride;  // values have the keys' stride
  float* out;
  int64_t out_stride;
  float* scratch;  // keys * ((queries + 1) * heads + kPad) finite floats
};

// The normalised graph convolution of one star: subject - predicate - object. A node's row is its
// input times the spatial weights, then its input times the temporal weights: 2 * width floats.
struct Star {
  const float* now[3];
  const float* before[3];  // one key frame earlier; a row of zeros if absent
};

// Box rows are 9 floats: corners, the corners one key frame earlier, and 1 if there were any.
constexpr int kGeometryWidth = 14;  // three box deltas, IoU, distance
constexpr int kIouColumn = 12, kDistanceColumn = 13;
constexpr int kBoxMotionWidth = 5;                        // delta, flag
constexpr int kPairMotionWidth = 2 * kGeometryWidth + 1;  // geometry, its change, flag

struct Kernels {
  const char* name;
  int panel;
  int group, offset;  // for int8: the values in a 32-bit word, and what is added to an input's

  // Returns how many of the input's rows * depth numbers it multiplied.
  int64_t (*matmul)(const Matmul&);
  // Rows of any width become words, each row on a scale of its own. `scales` gets those, times
  // `factors` if there are any.
  void (*quantise)(int rows, int width, ConstRows input, const float* factors, Rows out,
                   float* scales);
  void (*sum)(const Sum&);
  void (*attention)(const Attention&);
  // out = [subject, predicate, object], each `width` wide
  void (*graph_convolution)(const Star&, int width, const float* bias, float* out);
  // Layer norm's 1 / sqrt(variance + epsilon). `width` leaves out the padding, and `out` is padded.
  void (*inverse_deviation)(int rows, int width, ConstRows input, float* out);
  // x = asinh(scale * x)
  void (*squash)(int rows, int width, const float* scale, Rows x);
  // `out` is rows x width with no padding. `logits` is overwritten.
  void (*softmax)(int rows, int width, Rows logits, float* out);
  void (*sigmoid)(int rows, int width, Rows logits, float* out);
  // These write kBoxMotionWidth and kPairMotionWidth floats a row.
  void (*box_motion)(int rows, ConstRows boxes, Rows out);
  void (*pair_motion)(int rows, ConstRows subjects, ConstRows objects, Rows out);
};

}  // namespace vrf
