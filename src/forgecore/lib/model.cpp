// Feed-forward models, with their weights in a back end's memory.
#include <vector>

#include "context.hpp"
#include "error.hpp"
#include "files.hpp"
#include "matrix.hpp"
#include "model_format.hpp"

using namespace forgecore;

struct fc_model {
  struct Layer {
    fc_matrix weights;
    fc_matrix bias;
    fc_activation activation;
  };

  std::shared_ptr<Backend> backend;
  fc_dtype dtype;
  std::vector<Layer> layers;

  int64_t inputs() const { return layers.empty() ? 0 : layers.front().weights.view.rows; }
  int64_t outputs() const { return layers.empty() ? 0 : layers.back().weights.view.cols; }
};

namespace {

fc_matrix host_matrix(fc_dtype dtype, int64_t rows, int64_t cols, std::string& bytes) {
  return {{dtype, rows, cols, bytes.data()}, nullptr, nullptr};
}

fc_matrix own_copy(const fc_model& model, const fc_matrix& matrix) {
  fc_matrix copy = allocate_matrix(model.backend, model.dtype, matrix.view.rows, matrix.view.cols);
  copy_matrix(matrix, copy);
  return copy;
}

std::string bytes_of(const fc_matrix& matrix) {
  std::string bytes(matrix.view.bytes(), '\0');
  copy_matrix(matrix, host_matrix(matrix.view.dtype, matrix.view.rows, matrix.view.cols, bytes));
  return bytes;
}

const fc_model& with_layers(const fc_model* model) {
  if (required(model, "model").layers.empty()) {
    throw Error(FC_ERROR_ARGUMENT, "the model has no layers");
  }
  return *model;
}

void add_layer(fc_model& model, const fc_matrix& weights, const fc_matrix& bias,
               fc_activation activation) {
  require_enum(activation, FC_SOFTMAX, "activation");
  require_dtype(weights.view.dtype, model.dtype, "the weight matrix");
  require_dtype(bias.view.dtype, model.dtype, "bias");
  if (weights.view.size() == 0) throw Error(FC_ERROR_SHAPE, "the weight matrix is empty");
  if (!model.layers.empty()) {
    require_shape(weights.view, model.outputs(), weights.view.cols, "the weight matrix");
  }
  require_shape(bias.view, 1, weights.view.cols, "bias");
  model.layers.push_back({own_copy(model, weights), own_copy(model, bias), activation});
}

StoredModel read_model(const std::string& path) {
  std::string bytes = read_file(path, kMaxModelBytes);
  try {
    return decode_model(std::move(bytes));
  } catch (const Error& error) {
    throw Error(error.status(), path + ": " + error.what());
  }
}

int64_t widest_hidden_layer(const fc_model& model) {
  int64_t widest = 0;
  for (size_t i = 0; i + 1 < model.layers.size(); ++i) {
    widest = std::max(widest, model.layers[i].weights.view.cols);
  }
  return widest;
}

void evaluate(const fc_model& model, const fc_matrix& input, const fc_matrix& output) {
  Backend& backend = *model.backend;
  const int64_t rows = input.view.rows, width = widest_hidden_layer(model);
  // Hidden layers take turns writing to these two.
  const fc_matrix scratch[] = {allocate_matrix(model.backend, model.dtype, rows, width),
                               allocate_matrix(model.backend, model.dtype, rows, width)};
  const Operand first(backend, input);
  Operand last(backend, output, Operand::kOverwritten);

  Dense x = first.view();
  for (size_t i = 0; i < model.layers.size(); ++i) {
    const fc_model::Layer& layer = model.layers[i];
    void* target = i + 1 == model.layers.size() ? last.view().data : scratch[i % 2].view.data;
    const Dense y{model.dtype, rows, layer.weights.view.cols, target};
    backend.gemm({x, layer.weights.view, y});
    activate(backend, layer.bias.view, layer.activation, y);
    x = y;
  }
  last.finish();
}

}  // namespace

fc_status fc_model_create(fc_context* context, fc_dtype dtype, fc_model** model) {
  return guarded([&] {
    fc_model*& result = cleared(model, "model");
    require_enum(dtype, FC_FLOAT64, "element type");
    result = new fc_model{required(context, "context").backend, dtype, {}};
  });
}

fc_status fc_model_load(fc_context* context, const char* path, fc_model** model) {
  return guarded([&] {
    fc_model*& result = cleared(model, "model");
    require_pointer(context, "context");
    require_pointer(path, "path");
    StoredModel stored = read_model(path);
    fc_model loaded{context->backend, stored.dtype, {}};
    for (StoredLayer& layer : stored.layers) {
      add_layer(loaded, host_matrix(stored.dtype, layer.inputs, layer.outputs, layer.weights),
                host_matrix(stored.dtype, 1, layer.outputs, layer.bias), layer.activation);
    }
    result = new fc_model(std::move(loaded));
  });
}

void fc_model_destroy(fc_model* model) { delete model; }

fc_status fc_model_add_layer(fc_model* model, const fc_matrix* weights, const fc_matrix* bias,
                             fc_activation activation) {
  return guarded([&] {
    add_layer(required(model, "model"), required(weights, "weights"), required(bias, "bias"),
              activation);
  });
}

fc_status fc_model_save(const fc_model* model, const char* path) {
  return guarded([&] {
    require_pointer(path, "path");
    StoredModel stored{with_layers(model).dtype, {}};
    for (const fc_model::Layer& layer : model->layers) {
      stored.layers.push_back({layer.weights.view.rows, layer.weights.view.cols, layer.activation,
                               bytes_of(layer.weights), bytes_of(layer.bias)});
    }
    replace_file(path, encode_model(std::move(stored)));
  });
}

fc_status fc_model_signature(const fc_model* model, fc_dtype* dtype, int64_t* inputs,
                             int64_t* outputs) {
  return guarded([&] {
    require_pointer(model, "model");
    required(dtype, "dtype") = model->dtype;
    required(inputs, "inputs") = model->inputs();
    required(outputs, "outputs") = model->outputs();
  });
}

fc_status fc_model_eval(const fc_model* model, const fc_matrix* input, fc_matrix* output) {
  return guarded([&] {
    const fc_model& network = with_layers(model);
    const Dense& in = required(input, "input").view;
    const Dense& out = required(output, "output").view;
    require_dtype(in.dtype, network.dtype, "the input");
    require_dtype(out.dtype, network.dtype, "the output");
    require_shape(in, in.rows, network.inputs(), "the input");
    require_shape(out, in.rows, network.outputs(), "the output");
    require_apart(in, out);
    if (in.rows > 0) evaluate(network, *input, *output);
  });
}
