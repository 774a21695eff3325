// vrf.h with owning handles, and exceptions in place of statuses.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "vrf_fast/vrf.h"

namespace vrf_fast {

struct Error : std::runtime_error {
  explicit Error(vrf_status code) : std::runtime_error(vrf_last_error()), status(code) {}
  vrf_status status;
};

inline void check(vrf_status status) {
  if (status != VRF_OK) throw Error(status);
}

class Model {
 public:
  explicit Model(const std::string& path, int32_t precision = VRF_FP32) {
    vrf_model* model;
    check(vrf_model_load_as(path.c_str(), precision, &model));
    model_.reset(model);
  }

  const vrf_model* get() const { return model_.get(); }
  const vrf_model_info& info() const { return *vrf_model_describe(get()); }
  int32_t category(const char* name) const { return vrf_model_category(get(), name); }
  int32_t predicate(const char* name) const { return vrf_model_predicate(get(), name); }

 private:
  std::unique_ptr<vrf_model, void (*)(vrf_model*)> model_{nullptr, vrf_model_free};
};

class Stream {
 public:
  Stream(const Model& model, double width, double height, int32_t max_tracks = VRF_MAX_TRACKS) {
    vrf_stream* stream;
    check(vrf_stream_create(model.get(), width, height, max_tracks, &stream));
    stream_.reset(stream);
  }

  // Null between key frames.
  const vrf_result* update(double seconds, const std::vector<vrf_box>& boxes,
                           const vrf_extras* extras = nullptr) {
    const vrf_result* result;
    check(vrf_stream_update(stream_.get(), seconds, boxes.data(), boxes.size(), extras, &result));
    return result;
  }

  bool is_key_frame(double seconds) const {
    return vrf_stream_is_key_frame(stream_.get(), seconds);
  }
  void reset() { vrf_stream_reset(stream_.get()); }

 private:
  std::unique_ptr<vrf_stream, void (*)(vrf_stream*)> stream_{nullptr, vrf_stream_free};
};

}  // namespace vrf_fast
