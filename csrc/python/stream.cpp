#include "python/stream.h"

#include <pybind11/stl.h>

#include "model/stream.h"
#include "python/arrays.h"

namespace vrf {
namespace {

// Only for a key frame.
py::tuple update(Stream& stream, double seconds, const Array<vrf_box>& boxes,
                 const Array<vrf_relation>& relations, bool all_relations,
                 const Array<vrf_crop>& crops, const Array<float>& visual) {
  if (crops.size()) {
    check_shape(visual, "visual", {crops.size(), stream.session().weights().config.d_visual});
  }
  const auto size = [](const py::array& array) { return static_cast<size_t>(array.size()); };
  const Frame frame{seconds,
                    boxes.data(),
                    size(boxes),
                    {sizeof(vrf_extras), relations.data(), size(relations), all_relations,
                     crops.data(), size(crops), visual.data()}};
  const vrf_result* result;
  {
    const py::gil_scoped_release release;
    result = stream.update(frame);
  }
  if (!result) throw std::invalid_argument("this is not a key frame");
  const auto count = static_cast<py::ssize_t>(result->count);
  return py::make_tuple(
      Array<vrf_pair>(count, result->pairs),
      Array<float>(Shape{count, result->steps, result->predicates}, result->probabilities),
      result->restarted != 0, result->slow != 0);
}

}  // namespace

void bind_stream(py::module_& module) {
  PYBIND11_NUMPY_DTYPE(vrf_box, id, category, corners);
  PYBIND11_NUMPY_DTYPE(vrf_relation, subject_id, object_id, predicate);
  PYBIND11_NUMPY_DTYPE(vrf_crop, ids);
  PYBIND11_NUMPY_DTYPE(vrf_pair, subject_id, object_id, subject, object, key_frames_seen,
                       seconds_since_seen);
  module.attr("BOX") = py::dtype::of<vrf_box>();
  module.attr("RELATION") = py::dtype::of<vrf_relation>();
  module.attr("LIVE_CROP") = py::dtype::of<vrf_crop>();
  module.attr("MAX_LIVE_TRACKS") = VRF_MAX_TRACKS;

  py::class_<Stream>(module, "Stream")
      .def(py::init([](std::shared_ptr<Weights> weights, int64_t numerator, int64_t denominator,
                       double width, double height, int max_tracks, int threads) {
        return std::make_unique<Stream>(std::move(weights), Clock(numerator, denominator), width,
                                        height, max_tracks, threads);
      }))
      .def("is_key_frame", &Stream::is_key_frame)
      .def("update", update)
      .def_property_readonly("multiply_adds",
                             [](const Stream& stream) { return stream.session().multiply_adds(); })
      .def("reset", &Stream::reset)
      .def("live_ids", [](const Stream& stream) { return stream.roster().ids(); });
}

}  // namespace vrf
