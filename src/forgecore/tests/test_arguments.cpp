// Wrong arguments give a status and a message that names the cause.
#include <thread>

#include "expect.hpp"

using cli::Array;

namespace {

void matrices(fc_context* cpu) {
  double data[2] = {};
  fc_matrix* matrix = reinterpret_cast<fc_matrix*>(data);
  EXPECT_ERROR(fc_matrix_wrap(FC_FLOAT32, -1, 2, data, &matrix), FC_ERROR_SHAPE, "negative");
  EXPECT(matrix == nullptr);
  EXPECT_ERROR(fc_matrix_wrap(FC_FLOAT32, 1, 2, nullptr, &matrix), FC_ERROR_ARGUMENT,
               "data is null");
  EXPECT_ERROR(fc_matrix_wrap(FC_FLOAT32, 1, 2, data, nullptr), FC_ERROR_ARGUMENT,
               "matrix is null");
  EXPECT_ERROR(fc_matrix_wrap(fc_dtype(7), 1, 2, data, &matrix), FC_ERROR_ARGUMENT,
               "element type 7");
  EXPECT_ERROR(fc_matrix_wrap(FC_FLOAT32, 1, 1, reinterpret_cast<char*>(data) + 1, &matrix),
               FC_ERROR_ARGUMENT, "aligned");
  EXPECT_ERROR(fc_matrix_create(cpu, FC_FLOAT32, 1LL << 31, 1, &matrix), FC_ERROR_LIMIT, "2^31");
  EXPECT_ERROR(fc_matrix_create(cpu, FC_FLOAT64, INT32_MAX, INT32_MAX, &matrix), FC_ERROR_LIMIT,
               "address space");
  EXPECT_ERROR(fc_matrix_create(cpu, FC_FLOAT32, 1 << 29, 1 << 29, &matrix), FC_ERROR_MEMORY,
               "out of memory");
}

void sparse_matrices() {
  const auto wrap = [](std::vector<int32_t> offsets, std::vector<int32_t> columns) {
    const float values[2] = {};
    fc_csr* matrix = nullptr;
    const fc_status status =
        fc_csr_wrap(FC_FLOAT32, 2, 3, 2, offsets.data(), columns.data(), values, &matrix);
    fc_csr_destroy(matrix);
    return status;
  };
  EXPECT(wrap({0, 1, 2}, {0, 2}) == FC_OK);
  EXPECT_ERROR(wrap({1, 1, 2}, {0, 2}), FC_ERROR_ARGUMENT, "from 0");
  EXPECT_ERROR(wrap({0, 1, 3}, {0, 2}), FC_ERROR_ARGUMENT, "number of nonzeros");
  EXPECT_ERROR(wrap({0, 5, 2}, {0, 2}), FC_ERROR_ARGUMENT, "decreases after row 1");
  EXPECT_ERROR(wrap({0, 1, 2}, {0, 3}), FC_ERROR_ARGUMENT, "columns[1] is 3");
  EXPECT_ERROR(wrap({0, 1, 2}, {-1, 2}), FC_ERROR_ARGUMENT, "columns[0] is -1");
}

void operations(fc_context* cpu) {
  const Array wide(FC_FLOAT32, 2, 3), tall(FC_FLOAT32, 3, 2), square(FC_FLOAT32, 2, 2);
  const Array doubles(FC_FLOAT64, 3, 2);
  const auto gemm = [&](const Array& a, const Array& b, const Array& c) {
    return fc_gemm(cpu, FC_AS_IS, FC_AS_IS, 1, a.handle(), b.handle(), 0, c.handle());
  };
  EXPECT(gemm(wide, tall, square) == FC_OK);
  EXPECT_ERROR(gemm(wide, wide, square), FC_ERROR_SHAPE, "cannot multiply 2 x 3 by 2 x 3");
  EXPECT_ERROR(gemm(tall, wide, square), FC_ERROR_SHAPE, "is 2 x 2 but must be 3 x 3");
  EXPECT_ERROR(gemm(wide, doubles, square), FC_ERROR_ARGUMENT, "b is float64");
  EXPECT_ERROR(gemm(square, square, square), FC_ERROR_ARGUMENT, "overlaps");
  EXPECT_ERROR(fc_matrix_copy(wide.handle(), tall.handle()), FC_ERROR_SHAPE, "must be 2 x 3");
  EXPECT_ERROR(fc_bias_activation(cpu, tall.handle(), FC_RELU, wide.handle()), FC_ERROR_SHAPE,
               "must be 1 x 3");
  EXPECT_ERROR(fc_random(cpu, fc_distribution(-1), 0, wide.handle()), FC_ERROR_ARGUMENT,
               "distribution -1");
  EXPECT_ERROR(fc_softmax(nullptr, wide.handle()), FC_ERROR_ARGUMENT, "context is null");
  EXPECT_ERROR(fc_softmax(cpu, nullptr), FC_ERROR_ARGUMENT, "x is null");
}

// Slides a one-element output over a block that holds every input, with gaps between them.
void an_output_overlaps_no_input(fc_context* cpu) {
  struct {
    float before = 0;
    int32_t offsets[2] = {0, 2};
    float after_offsets = 0;
    int32_t columns[2] = {0, 1};
    float after_columns = 0;
    float values[2] = {2, 3};
    float after_values = 0;
    float b[2] = {5, 7};
    float after_b = 0;
  } block;
  const auto wrap = [](int rows, int cols, void* data) {
    return cli::make<fc_matrix>(fc_matrix_wrap, FC_FLOAT32, rows, cols, data);
  };
  const auto sparse = cli::make<fc_csr>(fc_csr_wrap, FC_FLOAT32, 1, 2, 2, block.offsets,
                                        block.columns, block.values);
  const auto a = wrap(1, 2, block.values), b = wrap(2, 1, block.b), bias = wrap(1, 1, block.b);
  const auto model = cli::make<fc_model>(fc_model_create, cpu, FC_FLOAT32);
  cli::check(fc_model_add_layer(model.get(), b.get(), bias.get(), FC_IDENTITY));

  // A mark for each element of the block: x if the output is refused there.
  const auto refusals = [&](auto operation) {
    std::string marks;
    const auto original = block;
    for (size_t at = 0; at < sizeof block; at += sizeof(float)) {
      const fc_status status = operation(wrap(1, 1, reinterpret_cast<char*>(&block) + at).get());
      marks += status == FC_OK ? '.' : 'x';
      if (status != FC_OK) {
        EXPECT_ERROR(status, FC_ERROR_ARGUMENT, "overlaps");
        EXPECT(std::memcmp(&block, &original, sizeof block) == 0);
      }
      block = original;
    }
    return marks;
  };
  EXPECT(refusals([&](fc_matrix* c) { return fc_spmm(cpu, sparse.get(), b.get(), c); }) ==
         ".xx.xx.xx.xx.");
  EXPECT(refusals([&](fc_matrix* c) {
           return fc_gemm(cpu, FC_AS_IS, FC_AS_IS, 1, a.get(), b.get(), 0, c);
         }) == ".......xx.xx.");
  EXPECT(refusals([&](fc_matrix* x) { return fc_bias_activation(cpu, bias.get(), FC_RELU, x); }) ==
         "..........x..");
  EXPECT(refusals([&](fc_matrix* y) { return fc_model_eval(model.get(), a.get(), y); }) ==
         ".......xx....");
  EXPECT(refusals([&](fc_matrix* to) { return fc_matrix_copy(bias.get(), to); }) ==
         ".............");
}

void each_thread_has_its_own_error() {
  fc_softmax(nullptr, nullptr);
  std::thread([] {
    EXPECT(*fc_last_error() == '\0');
    fc_matrix_copy(nullptr, nullptr);
  }).join();
  EXPECT(test::contains(fc_last_error(), "context is null"));
}

}  // namespace

int main() {
  const auto cpu = test::open(FC_BACKEND_CPU);
  matrices(cpu.get());
  sparse_matrices();
  operations(cpu.get());
  an_output_overlaps_no_input(cpu.get());
  each_thread_has_its_own_error();
  return test::exit_status;
}
