// vrf_fast._core. Its types are described in vrf_fast/_core.pyi.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <limits>
#include <map>
#include <optional>

#include "kernels/dispatch.h"
#include "model/session.h"
#include "python/arrays.h"
#include "scene/clock.h"
#include "scene/recording.h"
#include "scene/window_batch.h"

namespace vrf {
namespace {

using namespace pybind11::literals;
template <class T>
using Optional = std::optional<Array<T>>;

constexpr int64_t kEverything = std::numeric_limits<int64_t>::max();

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

py::dict whole_plan(Recording& recording, const Rules& rules) {
  Plan plan;
  plan.keep_labels = true;
  recording.next(kEverything, plan);
  const int history = rules.history, width = rules.token_width();
  return py::dict("nodes"_a = to_array(std::move(plan.nodes)),
                  "links"_a = to_array(std::move(plan.links)),
                  "unions"_a = to_array(std::move(plan.unions)),
                  "windows"_a = to_array(std::move(plan.windows)),
                  "window_links"_a = to_array(std::move(plan.window_links), {history}),
                  "window_tokens"_a = to_array(std::move(plan.window_tokens), {history, width}),
                  "labels"_a = to_array(std::move(plan.labels)),
                  "label_tokens"_a = to_array(std::move(plan.label_tokens), {width}));
}

const float* visual_data(const Config& config, const Optional<float>& visual, Shape shape) {
  if (config.d_visual && !visual) throw std::invalid_argument("the model needs visual features");
  shape.push_back(config.d_visual);
  return data_or_null(visual, "visual", shape);
}

template <class... Arguments>
auto forecast_without_gil(Session& session, Arguments&&... arguments) {
  const py::gil_scoped_release release;
  return session.forecast(arguments...);
}

py::tuple forecast_recording(Session& session, Recording& recording, const Optional<float>& visual,
                             int64_t limit) {
  const Config& config = session.weights().config;
  Forecasts out = forecast_without_gil(
      session, recording, visual_data(config, visual, {recording.visual_rows()}), limit);
  return py::make_tuple(to_array(std::move(out.windows)),
                        to_array(std::move(out.probabilities), {config.steps(), config.outputs()}));
}

Array<float> forecast_windows(Session& session, const Array<float>& boxes,
                              const Array<int32_t>& categories, float diagonal,
                              const Optional<bool>& present, const Optional<bool>& labels,
                              const Optional<float>& visual) {
  const Config& config = session.weights().config;
  const Rules& rules = config.rules;
  const py::ssize_t count = boxes.ndim() ? boxes.shape(0) : 0, length = rules.history + 2;
  check_shape(boxes, "boxes", {count, length, 2, 4});
  check_shape(categories, "categories", {count, 2});
  const auto bytes = [](const bool* flags) { return reinterpret_cast<const uint8_t*>(flags); };
  const WindowBatch batch{
      count,
      boxes.data(),
      bytes(data_or_null(present, "present", {count, length, 2})),
      categories.data(),
      bytes(data_or_null(labels, "labels", {count, rules.history, rules.token_width()})),
      diagonal};
  return to_array(
      forecast_without_gil(session, batch, visual_data(config, visual, {count, length, 3})),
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
  module.attr("MAX_DIAGONALS") = kMaxDiagonals;

  module.def("tick", tick);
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
      .def("plan", whole_plan);
}

void bind_model(py::module_& module) {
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
                       const std::string& instruction_set) {
        Tensors tensors;
        for (const auto& [name, array] : arrays) {
          tensors.add(name, array.data(), {array.shape(), array.shape() + array.ndim()});
        }
        const py::gil_scoped_release release;
        return std::make_shared<Weights>(config, tensors, choose_kernels(instruction_set));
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
}
