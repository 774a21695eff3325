#include "api/model_file.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <stdexcept>

#include "api/safetensors.h"

namespace vrf {
namespace {

using nlohmann::json;
using Names = std::vector<std::string>;
constexpr int64_t kMaxInt = INT32_MAX;

void require(bool condition, const std::string& otherwise) {
  if (!condition) throw std::invalid_argument(otherwise);
}

// All but the checksum and what only scoring reads.
Tensors checked_weights(const Safetensors& file, const std::string& header) {
  Tensors weights;
  uint32_t stated = 0;
  uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(header.data()), header.size());
  for (const auto& [name, tensor] : file.tensors) {
    const float* const data = file.data.data() + tensor.offset;
    require(tensor.type == (name == "checksum" ? "U32" : "F32"),
            "the tensor '" + name + "' has the wrong type");
    if (name == "checksum") {
      if (tensor.size == 1) std::memcpy(&stated, data, sizeof stated);
      continue;
    }
    if (tensor.size) sum = crc32_z(sum, reinterpret_cast<const Bytef*>(data), 4 * tensor.size);
    if (name != "transitions") weights.add(name, data, tensor.shape);
  }
  require(sum == stated, "damaged: its contents do not match its checksum");
  return weights;
}

Names names_in(const json& vocabulary, const std::string& kind) {
  const Names names = vocabulary.at(kind);
  require(!names.empty() && names.size() <= kMaxNames &&
              std::set(names.begin(), names.end()).size() == names.size(),
          "the " + kind + " must be 1 to " + std::to_string(kMaxNames) + " distinct names");
  return names;
}

Rules rules_of(const json& vocabulary, const ModelFile& model) {
  Rules rules{0,
              static_cast<int>(model.outputs.size()),
              static_cast<int>(model.categories.size()),
              std::vector<uint8_t>(model.categories.size() * model.categories.size()),
              vocabulary.at("multi_label"),
              vocabulary.at("has_none")};
  std::map<std::string, size_t> numbers;
  for (const std::string& name : model.categories) numbers.emplace(name, numbers.size());
  const auto number = [&](const std::string& name) {
    require(numbers.count(name), "the pairs must be made of the categories");
    return numbers[name];
  };
  for (const json& pair : vocabulary.at("pairs")) {
    rules.pairs[number(pair.at(0)) * rules.categories + number(pair.at(1))] = 1;
  }
  return rules;
}

Config config_of(const json& shape, Rules rules) {
  const auto size = [&](const char* name) {
    return static_cast<int>(whole_number(shape.at(name), 1, kLimits.at(name), name));
  };
  std::set<std::string> features = shape.at("features");
  rules.history = size("history");
  const Config config{std::move(rules),
                      size("horizon"),
                      size("d_graph"),
                      size("d_model"),
                      size("d_feed_forward"),
                      size("heads"),
                      size("encoder_layers"),
                      size("decoder_layers"),
                      features.erase("visual") ? size("d_visual") : 0,
                      features.erase("semantic") ? size("d_semantic") : 0,
                      features.erase("geometry") > 0,
                      features.erase("motion") > 0,
                      features.erase("scene") > 0};
  require(features.empty(), "it has a feature that this vrf-fast lacks");
  return config;
}

ModelFile read(const std::string& path, const Kernels& kernels, Precision precision) {
  const Safetensors file(path);
  require(file.metadata.count("vrf_fast"), "a safetensors file, but not a vrf-fast model");
  const std::string& text = file.metadata.at("vrf_fast");
  const json header = json::parse(text);
  const int64_t version = whole_number(header.at("format_version"), 0, kMaxInt, "format_version");
  require(version >= 1 && version <= kFormatVersion,
          "the model has format version " + std::to_string(version) +
              ", and this vrf-fast reads versions 1 to " + std::to_string(kFormatVersion) +
              (version > kFormatVersion ? "; upgrade vrf-fast" : ""));
  Tensors weights = checked_weights(file, text);

  const json &config = header.at("config"), &vocabulary = config.at("vocabulary");
  const json& backbone = config.at("backbone");
  require(!config.at("every").is_null(), kNoClock);
  ModelFile model{nullptr,
                  names_in(vocabulary, "categories"),
                  names_in(vocabulary, "predicates"),
                  backbone.is_null() ? "" : backbone.get<std::string>(),
                  whole_number(config.at("every").at(0), 1, kMaxInt, "every"),
                  whole_number(config.at("every").at(1), 1, kMaxInt, "every")};
  require(1000 * model.numerator >= model.denominator, "`every` must be at least 1/1000 s");
  const Config shape = config_of(config.at("architecture"), rules_of(vocabulary, model));
  const std::vector<float> zeros(shape.forecast_size());
  if (version == 1 && shape.rules.multi_label) {
    weights.add("persistence", zeros.data(), {shape.steps(), shape.outputs()});
  }
  model.weights = std::make_shared<Weights>(shape, std::move(weights), kernels, precision);
  model.outputs.resize(model.weights->config.outputs(), "none");
  return model;
}

}  // namespace

ModelFile read_model_file(const std::string& path, const Kernels& kernels, Precision precision) {
  try {
    return read(path, kernels, precision);
  } catch (const json::exception& error) {
    throw std::invalid_argument(path + ": damaged, or not a model file: " + error.what());
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(path + ": " + error.what());
  }
}

}  // namespace vrf
