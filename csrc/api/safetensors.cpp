#include "api/safetensors.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <system_error>

namespace vrf {
namespace {

constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // the format's own limit

[[noreturn]] void damaged(const std::string& cause) {
  throw std::invalid_argument("damaged, or not a model file: " + cause);
}

Safetensors::Tensor describe(const std::string& name, const nlohmann::json& entry, int64_t bytes) {
  const std::string tensor = "the tensor '" + name + "'";
  const auto& offsets = entry.at("data_offsets");
  const int64_t begin = whole_number(offsets.at(0), 0, bytes, "the start of " + tensor);
  const int64_t end = whole_number(offsets.at(1), begin, bytes, "the end of " + tensor);
  Safetensors::Tensor out{entry.at("dtype"), {}, static_cast<size_t>(begin / 4), 1};
  for (const auto& side : entry.at("shape")) {
    const int64_t most = bytes / std::max<int64_t>(out.size, 1);
    out.size *= out.shape.emplace_back(whole_number(side, 0, most, "a side of " + tensor));
  }
  if (begin % 4 || static_cast<size_t>(end - begin) != 4 * out.size) {
    damaged(tensor + " does not fill its bytes");
  }
  return out;
}

}  // namespace

int64_t whole_number(const nlohmann::json& value, int64_t low, int64_t high,
                     const std::string& name) {
  if (!value.is_number_integer() || value.get<int64_t>() < low || value.get<int64_t>() > high) {
    damaged(name + " is not a whole number from " + std::to_string(low) + " to " +
            std::to_string(high));
  }
  return value;
}

Safetensors::Safetensors(const std::string& path) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) throw std::invalid_argument(error.message());
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::invalid_argument(std::generic_category().message(errno));
  const auto read = [&](void* to, uint64_t count) {
    if (!file.read(static_cast<char*>(to), count)) damaged("it is cut short");
  };

  uint64_t length;
  read(&length, sizeof length);
  if (length > std::min(kMaxHeaderBytes, size - sizeof length)) damaged("it has no whole header");
  std::string text(length, ' ');
  read(text.data(), length);
  const auto header = nlohmann::json::parse(text);
  const uint64_t bytes = size - sizeof length - length;
  uint64_t used = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      entry.get_to(metadata);
    } else if ((used += 4 * (tensors[name] = describe(name, entry, bytes)).size) > bytes) {
      damaged("its tensors overlap");
    }
  }
  if (used != bytes) damaged("its tensors do not fill it");
  data.resize(bytes / 4);
  read(data.data(), bytes);
}

}  // namespace vrf
