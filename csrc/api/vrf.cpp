#include "vrf_fast/vrf.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

#include "api/model_file.h"
#include "kernels/dispatch.h"
#include "model/stream.h"

struct vrf_model {
  vrf::ModelFile file;
  std::vector<const char*> categories, predicates;
  vrf_model_info info;
};

struct vrf_stream : vrf::Stream {
  using Stream::Stream;
};

namespace {

thread_local char last_error[1024];

vrf_status fail(vrf_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

// Sets `*out` to what `make` returns, and lets no exception through.
template <class T, class Make>
vrf_status guarded(const void* subject, T** out, vrf_status if_invalid, Make make) {
  if (out) *out = nullptr;
  if (!subject || !out) return fail(VRF_BAD_INPUT, "the first or the last argument is null");
  try {
    *out = make();
    return VRF_OK;
  } catch (const vrf::TooManyTracks& error) {
    return fail(VRF_TOO_MANY_TRACKS, error.what());
  } catch (const std::invalid_argument& error) {
    return fail(if_invalid, error.what());
  } catch (const std::bad_alloc&) {
    return fail(VRF_NO_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(VRF_INTERNAL, error.what());
  }
}

int32_t find_name(const std::vector<std::string>& names, std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of(" \t\r\n"), name.size()));
  name = name.substr(0, name.find_last_not_of(" \t\r\n") + 1);
  const auto same = [](char given, char stored) {
    return (given >= 'A' && given <= 'Z' ? given - 'A' + 'a' : given) == stored;
  };
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::equal(name.begin(), name.end(), names[i].begin(), names[i].end(), same)) {
      return static_cast<int32_t>(i);
    }
  }
  return VRF_UNKNOWN;
}

// One step's probabilities, or null.
const float* find_step(const vrf_result* result, int64_t subject, int64_t object, int32_t step) {
  if (!result || step < 0 || step >= result->steps) return nullptr;
  const auto ids = [](const vrf_pair& pair) { return std::pair(pair.subject_id, pair.object_id); };
  const std::pair wanted(subject, object);
  const vrf_pair* const end = result->pairs + result->count;
  const vrf_pair* const found = std::partition_point(
      result->pairs, end, [&](const vrf_pair& pair) { return ids(pair) < wanted; });
  if (found == end || ids(*found) != wanted) return nullptr;
  return result->probabilities +
         ((found - result->pairs) * result->steps + step) * result->predicates;
}

}  // namespace

const char* vrf_last_error(void) { return last_error; }

vrf_status vrf_model_load(const char* path, vrf_model** out) {
  return vrf_model_load_as(path, VRF_FP32, out);
}

vrf_status vrf_model_load_as(const char* path, int32_t precision, vrf_model** out) {
  if (precision != VRF_FP32 && precision != VRF_INT8) {
    if (out) *out = nullptr;
    return fail(VRF_BAD_INPUT, "the precision must be VRF_FP32 or VRF_INT8");
  }
  return guarded(path, out, VRF_BAD_MODEL, [&] {
    const char* const wanted = std::getenv("VRF_INSTRUCTION_SET");
    const vrf::Kernels& kernels = vrf::choose_kernels(wanted ? wanted : "");
    auto model = std::make_unique<vrf_model>();
    const vrf::ModelFile& file = model->file = vrf::read_model_file(
        path, kernels, precision == VRF_INT8 ? vrf::Precision::kInt8 : vrf::Precision::kFloat32);
    for (const std::string& name : file.categories) model->categories.push_back(name.c_str());
    for (const std::string& name : file.outputs) model->predicates.push_back(name.c_str());
    const vrf::Config& config = file.weights->config;
    model->info = {config.rules.categories,
                   config.outputs(),
                   model->categories.data(),
                   model->predicates.data(),
                   config.rules.history,
                   config.steps(),
                   vrf::Clock(file.numerator, file.denominator).every(),
                   config.d_visual,
                   file.backbone.c_str(),
                   kernels.name};
    return model.release();
  });
}

void vrf_model_free(vrf_model* model) { delete model; }

const vrf_model_info* vrf_model_describe(const vrf_model* model) {
  return model ? &model->info : nullptr;
}

int32_t vrf_model_category(const vrf_model* model, const char* name) {
  return model && name ? find_name(model->file.categories, name) : VRF_UNKNOWN;
}

int32_t vrf_model_predicate(const vrf_model* model, const char* name) {
  return model && name ? find_name(model->file.outputs, name) : VRF_UNKNOWN;
}

vrf_status vrf_stream_create(const vrf_model* model, double width, double height,
                             int32_t max_tracks, vrf_stream** out) {
  return guarded(model, out, VRF_BAD_INPUT, [&] {
    const vrf::ModelFile& file = model->file;
    return new vrf_stream(file.weights, {file.numerator, file.denominator}, width, height,
                          max_tracks);
  });
}

void vrf_stream_free(vrf_stream* stream) { delete stream; }

vrf_status vrf_stream_update(vrf_stream* stream, double seconds, const vrf_box* boxes,
                             size_t box_count, const vrf_extras* extras, const vrf_result** out) {
  return guarded(stream, out, VRF_BAD_INPUT, [&] {
    if (extras && extras->size != sizeof *extras) {
      throw std::invalid_argument("extras->size is not this library's sizeof(vrf_extras)");
    }
    return stream->update({seconds, boxes, box_count, extras ? *extras : vrf_extras{}});
  });
}

int vrf_stream_is_key_frame(const vrf_stream* stream, double seconds) {
  try {
    return stream && stream->is_key_frame(seconds);
  } catch (const std::exception&) {
    return 0;  // the update will say what is wrong with the time
  }
}

void vrf_stream_reset(vrf_stream* stream) {
  if (stream) stream->reset();
}

float vrf_probability(const vrf_result* result, int64_t subject_id, int64_t object_id, int32_t step,
                      int32_t predicate) {
  const float* const row = find_step(result, subject_id, object_id, step);
  return row && predicate >= 0 && predicate < result->predicates ? row[predicate] : -1;
}

int32_t vrf_likeliest(const vrf_result* result, int64_t subject_id, int64_t object_id,
                      int32_t step) {
  const float* const row = find_step(result, subject_id, object_id, step);
  return row ? static_cast<int32_t>(std::max_element(row, row + result->predicates) - row) : -1;
}

double vrf_seconds_until(const vrf_result* result, int64_t subject_id, int64_t object_id,
                         int32_t predicate, double threshold) {
  for (int32_t step = 0;; ++step) {
    const float probability = vrf_probability(result, subject_id, object_id, step, predicate);
    if (probability < 0) return -1;
    if (probability >= threshold) return step * result->step_seconds;
  }
}
