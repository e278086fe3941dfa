#include "model_format.hpp"

#include <zlib.h>

#include "backend.hpp"
#include "error.hpp"
// The generated source, not its header: parsing protobuf's headers is most of this project's
// compile time, and this way it happens once.
#include "model.pb.cc"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "weights are stored as they lie in memory");

namespace forgecore {
namespace {

constexpr uint32_t kFormatVersion = 1;

[[noreturn]] void damaged(const std::string& cause) {
  throw Error(FC_ERROR_FORMAT, "damaged, or not a forgecore model: " + cause);
}

uint32_t checksum(const std::string& bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string serialise(const google::protobuf::MessageLite& message) {
  if (message.ByteSizeLong() > kMaxModelBytes) {
    throw Error(FC_ERROR_LIMIT, "a model file holds less than 2 GiB");
  }
  return message.SerializeAsString();
}

// Takes the bytes by value to free them before the next stage makes its own copy.
std::string verified_network(std::string bytes) {
  format::ModelFile file;
  if (!file.ParseFromString(bytes)) damaged("it does not parse");
  if (file.version() == 0) damaged("it has no format version");
  if (file.version() > kFormatVersion) {
    throw Error(FC_ERROR_FORMAT, "the model has format version " + std::to_string(file.version()) +
                                     " and this forgecore reads up to " +
                                     std::to_string(kFormatVersion) + "; update forgecore");
  }
  if (file.crc32() != checksum(file.network())) damaged("its checksum does not match");
  return std::move(*file.mutable_network());
}

bool holds(const std::string& bytes, uint64_t count, fc_dtype dtype) {
  return bytes.size() % element_bytes(dtype) == 0 && bytes.size() / element_bytes(dtype) == count;
}

StoredLayer take_layer(format::Layer& layer, const StoredModel& so_far) {
  const std::string name = "layer " + std::to_string(so_far.layers.size() + 1);
  const uint64_t inputs = layer.inputs(), outputs = layer.outputs();
  if (inputs == 0 || outputs == 0) damaged(name + " is empty");
  if (!so_far.layers.empty() && so_far.layers.back().outputs != layer.inputs()) {
    damaged(name + " does not take the width that the layer before it gives");
  }
  if (!format::Layer::Activation_IsValid(layer.activation())) {
    damaged(name + " has an unknown activation");
  }
  if (!holds(layer.weights(), inputs * outputs, so_far.dtype)) {
    damaged(name + " has the wrong number of weights");
  }
  if (!holds(layer.bias(), outputs, so_far.dtype)) damaged(name + " has a bias of the wrong size");
  return {layer.inputs(), layer.outputs(), static_cast<fc_activation>(layer.activation()),
          std::move(*layer.mutable_weights()), std::move(*layer.mutable_bias())};
}

}  // namespace

std::string encode_model(StoredModel model) {
  format::Network network;
  network.set_element_type(static_cast<format::Network::ElementType>(model.dtype));
  for (StoredLayer& stored : model.layers) {
    format::Layer& layer = *network.add_layers();
    layer.set_inputs(stored.inputs);
    layer.set_outputs(stored.outputs);
    layer.set_activation(static_cast<format::Layer::Activation>(stored.activation));
    layer.set_weights(std::move(stored.weights));
    layer.set_bias(std::move(stored.bias));
  }
  format::ModelFile file;
  file.set_version(kFormatVersion);
  file.set_network(serialise(network));
  file.set_crc32(checksum(file.network()));
  return serialise(file);
}

StoredModel decode_model(std::string bytes) {
  format::Network network;
  if (!network.ParseFromString(verified_network(std::move(bytes)))) {
    damaged("its network does not parse");
  }
  if (!format::Network::ElementType_IsValid(network.element_type())) {
    damaged("it has an unknown element type");
  }
  if (network.layers().empty()) damaged("it has no layers");
  StoredModel model{static_cast<fc_dtype>(network.element_type()), {}};
  for (format::Layer& layer : *network.mutable_layers()) {
    model.layers.push_back(take_layer(layer, model));
  }
  return model;
}

}  // namespace forgecore
