#include <charconv>
#include <cstdio>

#include "commands.hpp"
#include "table.hpp"

namespace cli {
namespace {

// Each number in the fewest digits that read back as the same value.
void print_rows(const Array& array) {
  for (int64_t i = 0; i < array.size(); ++i) {
    char text[32];
    char* end = array.dtype == FC_FLOAT32
                    ? std::to_chars(text, std::end(text), static_cast<float>(array[i])).ptr
                    : std::to_chars(text, std::end(text), array[i]).ptr;
    *end++ = (i + 1) % array.cols == 0 ? '\n' : ',';
    std::fwrite(text, 1, end - text, stdout);
  }
}

}  // namespace

Exit eval(const Options& options) {
  if (options.paths.empty()) throw Failure(FC_ERROR_ARGUMENT, "eval needs a model file");
  const Handle<fc_context> context = open_context(options);
  const auto model = make<fc_model>(fc_model_load, context.get(), options.paths[0].c_str());
  fc_dtype dtype;
  int64_t inputs, outputs;
  check(fc_model_signature(model.get(), &dtype, &inputs, &outputs));

  const std::vector<double> values =
      read_table(options.paths.size() > 1 ? options.paths[1] : "-", inputs);
  Array input(dtype, values.size() / inputs, inputs);
  for (int64_t i = 0; i < input.size(); ++i) input.set(i, values[i]);
  const Array output(dtype, input.rows, outputs);
  check(fc_model_eval(model.get(), input.handle(), output.handle()));
  print_rows(output);
  return kFine;
}

}  // namespace cli
