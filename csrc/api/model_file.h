// Reads a model file, as docs/formats.md describes it, with no Python.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "model/weights.h"

namespace vrf {

struct ModelFile {
  std::shared_ptr<const Weights> weights;
  std::vector<std::string> categories, outputs;
  std::string backbone;
  int64_t numerator, denominator;  // of the seconds between key frames
};

// Throws std::invalid_argument, naming the file, unless it holds a whole model.
ModelFile read_model_file(const std::string& path, const Kernels& kernels, Precision precision);

}  // namespace vrf
