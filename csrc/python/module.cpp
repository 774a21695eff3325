// vrf_fast._core. Its types are described in vrf_fast/_core.pyi.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <map>
#include <optional>

#include "kernels/dispatch.h"
#include "model/session.h"
#include "python/arrays.h"
#include "python/stream.h"
#include "scene/clock.h"
#include "scene/frame.h"
#include "scene/recording.h"
#include "scene/window_batch.h"

namespace vrf {
namespace {

using namespace pybind11::literals;
template <class T>
using Optional = std::optional<Array<T>>;

template <class T>
const T* data_or_null(const Optional<T>& array, const char* name, const Shape& shape) {
  if (!array) return nullptr;
  check_shape(*array, name, shape);
  return array->data();
}

py::tuple tick(const Array<double>& seconds, int64_t numerator, int64_t denominator) {
  Clock clock(numerator, denominator);
  std::vector<int64_t> positions, slots;
  for (py::ssize_t i = 0, size = seconds.size(); i < size; ++i) {
    if (!clock.tick(seconds.data()[i])) continue;
    positions.push_back(i);
    slots.push_back(clock.slot());
  }
  return py::make_tuple(to_array(std::move(positions)), to_array(std::move(slots)));
}

py::dict to_dict(Plan&& plan, const Rules& rules) {
  const int history = rules.history, width = rules.token_width();
  return py::dict(
      "nodes"_a = to_array(std::move(plan.nodes)), "links"_a = to_array(std::move(plan.links)),
      "unions"_a = to_array(std::move(plan.unions)),
      "windows"_a = to_array(std::move(plan.windows)),
      "window_links"_a = to_array(std::move(plan.window_links), {history}),
      "window_tokens"_a = to_array(std::move(plan.window_tokens), {history, width}),
      "labels"_a = to_array(std::move(plan.labels)),
      "label_tokens"_a = to_array(std::move(plan.label_tokens), {width}),
      "first_node"_a = plan.first_node, "first_link"_a = plan.first_link,
      "oldest_node"_a = plan.oldest_node, "oldest_window_link"_a = plan.oldest_window_link);
}

py::dict next_plan(Recording& recording, int64_t size, bool keep_labels) {
  Plan plan;
  plan.keep_labels = keep_labels;
  {
    const py::gil_scoped_release release;
    recording.next(size, plan);
  }
  return to_dict(std::move(plan), recording.rules());
}

const float* visual_data(int width, const Optional<float>& visual, Shape shape) {
  if (width && !visual) throw std::invalid_argument("the model needs visual features");
  shape.push_back(width);
  return data_or_null(visual, "visual", shape);
}

// A WindowBatch with its shapes checked, and the arrays that it borrows.
struct Windows {
  Windows(const Rules& model_rules, int visual_width, const Array<float>& boxes,
          const Array<int32_t>& categories, float diagonal, const Optional<bool>& present,
          const Optional<bool>& labels, const Optional<float>& vectors)
      : rules(model_rules), borrowed(py::make_tuple(boxes, categories, present, labels)) {
    const py::ssize_t count = boxes.ndim() ? boxes.shape(0) : 0, length = rules.history + 2;
    check_shape(boxes, "boxes", {count, length, 2, 4});
    check_shape(categories, "categories", {count, 2});
    const auto bytes = [](const bool* flags) { return reinterpret_cast<const uint8_t*>(flags); };
    batch = {count,
             boxes.data(),
             bytes(data_or_null(present, "present", {count, length, 2})),
             categories.data(),
             bytes(data_or_null(labels, "labels", {count, rules.history, rules.token_width()})),
             diagonal};
    if (const float* data = visual_data(visual_width, vectors, {count, length, 3})) {
      visual = Array<float>(Shape{count * length * 3, visual_width}, data, *vectors);
    }
  }

  py::dict plan(int64_t begin, int64_t end) const {
    Plan out;
    plan_windows(rules, batch, std::max<int64_t>(begin, 0), std::min(end, batch.count), out);
    return to_dict(std::move(out), rules);
  }

  const Rules& rules;
  py::tuple borrowed;
  WindowBatch batch;
  Optional<float> visual;  // as the rows that plans name
};

template <class... Arguments>
auto forecast_without_gil(Session& session, Arguments&&... arguments) {
  const py::gil_scoped_release release;
  return session.forecast(arguments...);
}

py::tuple forecast_recording(Session& session, Recording& recording, const Optional<float>& visual,
                             int64_t limit, bool rollout) {
  const Config& config = session.weights().config;
  Forecasts out = forecast_without_gil(
      session, recording, visual_data(config.d_visual, visual, {recording.visual_rows()}), limit,
      rollout);
  return py::make_tuple(to_array(std::move(out.windows)),
                        to_array(std::move(out.probabilities), {config.steps(), config.outputs()}));
}

Array<float> forecast_windows(Session& session, const Windows& windows) {
  const Config& config = session.weights().config;
  const float* const visual = windows.visual ? windows.visual->data() : nullptr;
  return to_array(forecast_without_gil(session, windows.batch, visual),
                  {config.steps(), config.outputs()});
}

void bind_scene(py::module_& module) {
  PYBIND11_NUMPY_DTYPE(NodeBoxes, now, before, has_before);
  PYBIND11_NUMPY_DTYPE(Node, boxes, category, track, visual, previous);
  PYBIND11_NUMPY_DTYPE(Link, subject, object, union_box, embed, previous);
  PYBIND11_NUMPY_DTYPE(UnionBox, link, visual);
  PYBIND11_NUMPY_DTYPE(PairAt, key_frame, subject, object, seen);
  PYBIND11_NUMPY_DTYPE(RecordedKeyFrame, frame, slot, sighting_end);
  PYBIND11_NUMPY_DTYPE(Sighting, track, category, box);
  PYBIND11_NUMPY_DTYPE(Interval, begin, end, statement);
  PYBIND11_NUMPY_DTYPE(Crop, key_frame, low, high, row);
  module.attr("KEY_FRAME") = py::dtype::of<RecordedKeyFrame>();
  module.attr("SIGHTING") = py::dtype::of<Sighting>();
  module.attr("INTERVAL") = py::dtype::of<Interval>();
  module.attr("CROP") = py::dtype::of<Crop>();
  module.attr("FOREIGN_PREDICATE") = kForeignPredicate;
  module.attr("NONE_PREDICATE") = kNonePredicate;
  module.attr("MAX_SECONDS") = Clock::kLatest;
  module.attr("MAX_DIAGONALS") = kMaxDiagonals;

  module.def("tick", tick);
  module.def("frame_diagonal", frame_diagonal);
  py::class_<Rules>(module, "Rules")
      .def(py::init([](int history, int predicates, const Array<uint8_t>& pairs, bool multi_label,
                       bool has_none) {
             const auto categories = static_cast<int>(pairs.shape(0));
             check_shape(pairs, "pairs", {categories, categories});
             return Rules{history, predicates, categories, to_vector(pairs), multi_label, has_none};
           }),
           "history"_a, "predicates"_a, "pairs"_a, "multi_label"_a, "has_none"_a);
  py::class_<Recording>(module, "Recording")
      .def(py::init([](const Rules& rules, const Array<RecordedKeyFrame>& key_frames,
                       const Array<Sighting>& sightings, const Array<Interval>& intervals,
                       std::vector<std::string> track_names) {
        return Recording(rules, {to_vector(key_frames), to_vector(sightings), to_vector(intervals),
                                 std::move(track_names)});
      }))
      .def("look", [](Recording& recording, const Array<Crop>& crops,
                      size_t stop) { recording.look(to_vector(crops), stop); })
      .def_property_readonly("paused", &Recording::paused)
      .def("plan", next_plan, "size"_a, "keep_labels"_a);
  py::class_<Windows>(module, "Windows")
      .def(py::init<const Rules&, int, const Array<float>&, const Array<int32_t>&, float,
                    const Optional<bool>&, const Optional<bool>&, const Optional<float>&>(),
           py::keep_alive<1, 2>())
      .def("__len__", [](const Windows& windows) { return windows.batch.count; })
      .def_readonly("visual", &Windows::visual)
      .def("plan", &Windows::plan);
}

void bind_model(py::module_& module) {
  module.attr("FORMAT_VERSION") = kFormatVersion;
  module.attr("NO_CLOCK") = kNoClock;
  module.attr("MAX_NAMES") = kMaxNames;
  module.attr("LIMITS") = kLimits;
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const Kernels* table : available_kernels()) names.emplace_back(table->name);
    return names;
  });
  module.def("choose_instruction_set",
             [](const std::string& name) { return choose_kernels(name).name; });
  py::class_<Config>(module, "Config")
      .def(py::init<Rules, int, int, int, int, int, int, int, int, int, bool, bool, bool>(),
           "rules"_a, "horizon"_a, "d_graph"_a, "d_model"_a, "d_feed_forward"_a, "heads"_a,
           "encoder_layers"_a, "decoder_layers"_a, "d_visual"_a, "d_semantic"_a, "geometry"_a,
           "motion"_a, "scene"_a);
  py::class_<Weights, std::shared_ptr<Weights>>(module, "Weights")
      .def(py::init([](const Config& config, const std::map<std::string, Array<float>>& arrays,
                       const std::string& instruction_set, bool int8) {
        Tensors tensors;
        for (const auto& [name, array] : arrays) {
          tensors.add(name, array.data(), {array.shape(), array.shape() + array.ndim()});
        }
        const py::gil_scoped_release release;
        return std::make_shared<Weights>(config, tensors, choose_kernels(instruction_set),
                                         int8 ? Precision::kInt8 : Precision::kFloat32);
      }));
  py::class_<Session>(module, "Session")
      .def(py::init<std::shared_ptr<Weights>, int>())
      .def("forecast", forecast_recording)
      .def("forecast_windows", forecast_windows)
      .def_property_readonly("multiply_adds", &Session::multiply_adds);
}

}  // namespace
}  // namespace vrf

PYBIND11_MODULE(_core, module) {
  vrf::bind_scene(module);
  vrf::bind_model(module);
  vrf::bind_stream(module);
}
