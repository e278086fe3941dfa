#include "checks.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "handles.hpp"

namespace cli {
namespace {

using Values = std::vector<double>;

struct Shape {
  int64_t rows, cols;
};
struct Product {
  int64_t rows, depth, cols;
};

// Empty, single, odd, wider than a GPU block, and with more rows than a GPU grid has blocks.
constexpr Shape kShapes[] = {{0, 0}, {0, 3}, {3, 0}, {1, 1}, {7, 33}, {5, 1031}, {65539, 2}};
constexpr Product kProducts[] = {{0, 3, 2}, {2, 3, 0},  {3, 0, 2},    {1, 1, 1},
                                 {5, 7, 3}, {1, 33, 9}, {67, 129, 45}};

std::string text(Shape shape) {
  return std::to_string(shape.rows) + " x " + std::to_string(shape.cols);
}

void expect(bool condition, const std::string& complaint) {
  if (!condition) throw Failure(FC_ERROR_RUNTIME, complaint);
}

void expect_close(const Array& actual, const Values& expected) {
  const double tolerance = actual.dtype == FC_FLOAT32 ? 2e-5 : 1e-12;
  for (int64_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i]))) continue;
    if (std::isnan(actual[i]) && std::isnan(expected[i])) continue;
    char values[80];
    std::snprintf(values, sizeof values, " is %.17g, not %.17g", actual[i], expected[i]);
    expect(false,
           "element " + std::to_string(i) + " of " + text({actual.rows, actual.cols}) + values);
  }
}

// Repeatable numbers within `scale` of zero that owe nothing to the code under test.
Array sample(fc_dtype dtype, Shape shape, int salt, double scale = 1) {
  Array array(dtype, shape.rows, shape.cols);
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, scale * std::sin(salt + 0.7 * i * i));
  return array;
}

// An output that shows any element that an operation reads or leaves unwritten.
Array poisoned(fc_dtype dtype, Shape shape) { return sample(dtype, shape, 0, NAN); }

Values values_of(const Array& array) {
  Values values(array.size());
  for (int64_t i = 0; i < array.size(); ++i) values[i] = array[i];
  return values;
}

Values transposed(const Array& array) {
  Values values(array.size());
  for (int64_t i = 0; i < array.size(); ++i) values[i] = array.at(i % array.rows, i / array.rows);
  return values;
}

// ---- References ----

Values multiply(const Values& a, const Values& b, Product p) {
  Values c(p.rows * p.cols);
  for (int64_t i = 0; i < p.rows * p.cols; ++i) {
    for (int64_t k = 0; k < p.depth; ++k) {
      c[i] += a[i / p.cols * p.depth + k] * b[k * p.cols + i % p.cols];
    }
  }
  return c;
}

Values softmax(Values x, int64_t cols) {
  for (auto row = x.begin(); row != x.end(); row += cols) {
    long double sum = 0;  // wide enough for exp(1000)
    for (int64_t i = 0; i < cols; ++i) sum += std::exp(static_cast<long double>(row[i]));
    for (int64_t i = 0; i < cols; ++i) row[i] = std::exp(static_cast<long double>(row[i])) / sum;
  }
  return x;
}

Values activate(Values x, const Array& bias, fc_activation activation) {
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] += bias[i % bias.cols];
    if (activation == FC_RELU && x[i] < 0) x[i] = 0;
    if (activation == FC_SIGMOID) x[i] = 1 / (1 + std::exp(-x[i]));
    if (activation == FC_TANH) x[i] = std::tanh(x[i]);
  }
  return activation == FC_SOFTMAX ? softmax(x, bias.cols) : x;
}

// ---- Checks ----

void check_memory(fc_context* context, fc_dtype dtype) {
  for (const Shape shape : kShapes) {
    const auto create = [&] {
      return make<fc_matrix>(fc_matrix_create, context, dtype, shape.rows, shape.cols);
    };
    const Handle<fc_matrix> first = create(), second = create();
    const Array source = sample(dtype, shape, 1), result = poisoned(dtype, shape);
    check(fc_matrix_copy(first.get(), result.handle()));
    expect_close(result, Values(result.size(), 0));
    check(fc_matrix_copy(source.handle(), first.get()));
    check(fc_matrix_copy(first.get(), second.get()));
    check(fc_matrix_copy(second.get(), result.handle()));
    expect_close(result, values_of(source));
  }
}

void check_one_gemm(fc_context* context, fc_dtype dtype, Product p, bool flip_a, bool flip_b) {
  const Array a = sample(dtype, flip_a ? Shape{p.depth, p.rows} : Shape{p.rows, p.depth}, 1);
  const Array b = sample(dtype, flip_b ? Shape{p.cols, p.depth} : Shape{p.depth, p.cols}, 2);
  Values expected =
      multiply(flip_a ? transposed(a) : values_of(a), flip_b ? transposed(b) : values_of(b), p);
  const Array c = poisoned(dtype, {p.rows, p.cols});
  const auto gemm = [&](double alpha, double beta) {
    check(fc_gemm(context, fc_transpose(flip_a), fc_transpose(flip_b), alpha, a.handle(),
                  b.handle(), beta, c.handle()));
  };
  gemm(1, 0);
  expect_close(c, expected);

  const Array start = sample(dtype, {p.rows, p.cols}, 3);
  check(fc_matrix_copy(start.handle(), c.handle()));
  gemm(0.5, -2);
  for (int64_t i = 0; i < c.size(); ++i) expected[i] = 0.5 * expected[i] - 2 * start[i];
  expect_close(c, expected);
}

void check_gemm(fc_context* context, fc_dtype dtype) {
  for (const Product product : kProducts) {
    for (const bool flip_a : {false, true}) {
      for (const bool flip_b : {false, true})
        check_one_gemm(context, dtype, product, flip_a, flip_b);
    }
  }
}

enum class Columns { kAscending, kDescending, kRepeated };

// Rows have up to `longest` entries or none. Repeated columns are out of order too, and can give
// the matrix more entries than it has elements.
void check_one_spmm(fc_context* context, fc_dtype dtype, Product p, int64_t longest,
                    Columns order) {
  std::vector<int32_t> offsets{0}, columns;
  for (int64_t row = 0; row < p.rows; ++row) {
    const int64_t length = p.depth > 0 ? longest - row % (longest + 1) : 0;
    std::vector<int32_t> listed;
    for (int64_t i = 0; i < length; ++i) listed.push_back((5 * row + 11 * i * i) % p.depth);
    if (order != Columns::kRepeated) {
      std::sort(listed.begin(), listed.end());
      listed.erase(std::unique(listed.begin(), listed.end()), listed.end());
    }
    if (order == Columns::kDescending) std::reverse(listed.begin(), listed.end());
    columns.insert(columns.end(), listed.begin(), listed.end());
    offsets.push_back(columns.size());
  }
  Array values = sample(dtype, {1, offsets.back()}, 1);
  Values dense(p.rows * p.depth);
  for (int64_t row = 0; row < p.rows; ++row) {
    for (int i = offsets[row]; i < offsets[row + 1]; ++i)
      dense[row * p.depth + columns[i]] += values[i];
  }
  const auto a = make<fc_csr>(fc_csr_wrap, dtype, p.rows, p.depth, values.size(), offsets.data(),
                              columns.data(), values.data());
  const Array b = sample(dtype, {p.depth, p.cols}, 2), c = poisoned(dtype, {p.rows, p.cols});
  check(fc_spmm(context, a.get(), b.handle(), c.handle()));
  expect_close(c, multiply(dense, values_of(b), p));
}

// Repeated entries are added before they multiply: 2 * inf - inf would be NaN.
void check_spmm_adds_first(fc_context* context, fc_dtype dtype) {
  const int32_t offsets[] = {0, 2}, columns[] = {0, 0};
  Array values(dtype, 1, 2), b(dtype, 1, 1);
  values.set(0, 2);
  values.set(1, -1);
  b.set(0, INFINITY);
  const auto a = make<fc_csr>(fc_csr_wrap, dtype, 1, 1, 2, offsets, columns, values.data());
  const Array c = poisoned(dtype, {1, 1});
  check(fc_spmm(context, a.get(), b.handle(), c.handle()));
  expect(c[0] == INFINITY, "repeated entries are not added before they multiply");
}

void check_spmm(fc_context* context, fc_dtype dtype) {
  for (const Columns order : {Columns::kAscending, Columns::kDescending, Columns::kRepeated}) {
    for (const Product product : kProducts) {
      for (const int longest : {0, 3, 40}) check_one_spmm(context, dtype, product, longest, order);
    }
    check_one_spmm(context, dtype, {65539, 3, 2}, 3, order);
  }
  check_spmm_adds_first(context, dtype);
}

// The output lies on each array of a sparse input in turn.
void check_overlap(fc_context* context, fc_dtype dtype) {
  alignas(double) int32_t offsets[] = {0, 2};
  alignas(double) int32_t columns[] = {0, 1};
  Array values = sample(dtype, {1, 2}, 1), b = sample(dtype, {2, 1}, 2);
  const auto a = make<fc_csr>(fc_csr_wrap, dtype, 1, 2, 2, offsets, columns, values.data());
  for (void* input : std::initializer_list<void*>{offsets, columns, values.data(), b.data()}) {
    const auto c = make<fc_matrix>(fc_matrix_wrap, dtype, 1, 1, input);
    expect(fc_spmm(context, a.get(), b.handle(), c.get()) == FC_ERROR_ARGUMENT,
           "an output that overlaps an input is not refused");
  }
}

Values draw(fc_context* context, fc_dtype dtype, fc_distribution distribution, Shape shape,
            uint64_t seed) {
  const Array x = poisoned(dtype, shape);
  check(fc_random(context, distribution, seed, x.handle()));
  const Values values = values_of(x);
  const auto in_range = [&](double value) {
    return distribution == FC_UNIFORM ? 0 < value && value <= 1 : std::abs(value) < 10;
  };
  expect(std::all_of(values.begin(), values.end(), in_range), "out of range in " + text(shape));
  return values;
}

// The Kolmogorov-Smirnov distance between the values and the distribution.
double distance(Values values, fc_distribution distribution) {
  std::sort(values.begin(), values.end());
  double largest = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const double below =
        distribution == FC_UNIFORM ? values[i] : std::erfc(-values[i] / std::sqrt(2)) / 2;
    largest = std::max(largest, std::abs(below - (i + 0.5) / values.size()));
  }
  return largest;
}

void check_random(fc_context* context, fc_dtype dtype) {
  for (const fc_distribution distribution : {FC_UNIFORM, FC_NORMAL}) {
    for (const Shape shape : kShapes) draw(context, dtype, distribution, shape, 1);
    const Shape many{201, 201};
    const Values values = draw(context, dtype, distribution, many, 7);
    expect(values == draw(context, dtype, distribution, many, 7), "a seed does not repeat");
    expect(values != draw(context, dtype, distribution, many, 8),
           "two seeds give the same numbers");
    // A sound generator is this far off for fewer than one seed in ten million.
    expect(distance(values, distribution) < 0.015, "the numbers have another distribution");
  }
}

void check_bias_activation(fc_context* context, fc_dtype dtype) {
  for (const fc_activation activation : {FC_IDENTITY, FC_RELU, FC_SIGMOID, FC_TANH, FC_SOFTMAX}) {
    for (const Shape shape : kShapes) {
      const Array bias = sample(dtype, {1, shape.cols}, 1);
      Array x = sample(dtype, shape, 2, 4);
      if (shape.rows > 1 && shape.cols > 1) x.set(1, NAN);
      const Values expected = activate(values_of(x), bias, activation);
      check(fc_bias_activation(context, bias.handle(), activation, x.handle()));
      expect_close(x, expected);
    }
  }
}

void check_softmax(fc_context* context, fc_dtype dtype) {
  for (const double scale : {3, 1000}) {
    for (const Shape shape : kShapes) {
      Array x = sample(dtype, shape, 1, scale);
      if (shape.rows > 1 && shape.cols > 1) x.set(0, -INFINITY);  // a masked entry
      const Values expected = softmax(values_of(x), shape.cols);
      check(fc_softmax(context, x.handle()));
      expect_close(x, expected);
    }
  }
}

Handle<fc_model> through_a_file(fc_context* context, const fc_model* model) {
  const char* folder = std::getenv("TMPDIR");
  std::string path = std::string(folder && *folder ? folder : P_tmpdir) + "/forgecore-XXXXXX";
  const int file = mkstemp(path.data());
  expect(file >= 0, "cannot create " + path);
  close(file);
  fc_model* loaded = nullptr;
  fc_status status = fc_model_save(model, path.c_str());
  if (status == FC_OK) status = fc_model_load(context, path.c_str(), &loaded);
  unlink(path.c_str());
  check(status);
  return Handle<fc_model>(loaded);
}

void check_model(fc_context* context, fc_dtype dtype) {
  constexpr struct {
    Shape shape;
    fc_activation activation;
  } kLayers[] = {
      {{13, 31}, FC_RELU}, {{31, 7}, FC_TANH}, {{7, 40}, FC_SIGMOID}, {{40, 5}, FC_SOFTMAX}};

  for (const int64_t batch : {0, 1, 37}) {
    const Array input = sample(dtype, {batch, 13}, 1), output = poisoned(dtype, {batch, 5});
    const auto model = make<fc_model>(fc_model_create, context, dtype);
    Values expected = values_of(input);
    for (const auto [shape, activation] : kLayers) {
      const Array weights = sample(dtype, shape, 2, 0.5), bias = sample(dtype, {1, shape.cols}, 3);
      check(fc_model_add_layer(model.get(), weights.handle(), bias.handle(), activation));
      expected = multiply(expected, values_of(weights), {batch, shape.rows, shape.cols});
      expected = activate(expected, bias, activation);
    }
    check(
        fc_model_eval(through_a_file(context, model.get()).get(), input.handle(), output.handle()));
    expect_close(output, expected);
  }
}

}  // namespace

const std::vector<Check> kChecks{
    {"memory", check_memory},   {"gemm", check_gemm},
    {"spmm", check_spmm},       {"overlap", check_overlap},
    {"random", check_random},   {"bias_activation", check_bias_activation},
    {"softmax", check_softmax}, {"model", check_model}};

}  // namespace cli
