// The model file as plain structs, so that no other file pays for protobuf's headers.
#pragma once

#include <forgecore/forgecore.h>

#include <string>
#include <vector>

namespace forgecore {

// Protobuf's limit on a message.
constexpr size_t kMaxModelBytes = INT32_MAX;

struct StoredLayer {
  int64_t inputs;
  int64_t outputs;
  fc_activation activation;
  std::string weights;
  std::string bias;
};

struct StoredModel {
  fc_dtype dtype;
  std::vector<StoredLayer> layers;
};

std::string encode_model(StoredModel model);

// The result is whole: it has layers, they fit together, and their data has the stated size.
StoredModel decode_model(std::string bytes);

}  // namespace forgecore
