// A safetensors file whose tensors all have elements of four bytes.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace vrf {

struct Safetensors {
  struct Tensor {
    std::string type;
    std::vector<int64_t> shape;
    size_t offset, size;  // in elements of `data`
  };

  // Throws std::invalid_argument or one of nlohmann's exceptions.
  explicit Safetensors(const std::string& path);

  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
  std::vector<float> data;
};

// nlohmann's own conversion would round a fraction and wrap a large number.
int64_t whole_number(const nlohmann::json& value, int64_t low, int64_t high,
                     const std::string& name);

}  // namespace vrf
