// Each operation checks its arguments, brings them to the back end, and runs there.
#include "context.hpp"
#include "error.hpp"
#include "matrix.hpp"

using namespace forgecore;

namespace {

struct Shape {
  int64_t rows;
  int64_t cols;
};

Backend& backend_of(fc_context* context) { return *required(context, "context").backend; }

Shape shape_after(fc_transpose op, const Dense& matrix) {
  require_enum(op, FC_TRANSPOSED, "transpose mode");
  return op == FC_TRANSPOSED ? Shape{matrix.cols, matrix.rows} : Shape{matrix.rows, matrix.cols};
}

void require_product(Shape a, Shape b, const Dense& c) {
  if (a.cols != b.rows) {
    throw Error(FC_ERROR_SHAPE, "cannot multiply " + shape_text(a.rows, a.cols) + " by " +
                                    shape_text(b.rows, b.cols));
  }
  require_shape(c, a.rows, b.cols, "the product");
}

template <class Matrix>
void require_input(const Matrix& input, const char* name, const Dense& output) {
  require_dtype(input.dtype, output.dtype, name);
  require_apart(input, output);
}

}  // namespace

fc_status fc_gemm(fc_context* context, fc_transpose op_a, fc_transpose op_b, double alpha,
                  const fc_matrix* a, const fc_matrix* b, double beta, fc_matrix* c) {
  return guarded([&] {
    Backend& backend = backend_of(context);
    const Dense& product = required(c, "c").view;
    require_input(required(a, "a").view, "a", product);
    require_input(required(b, "b").view, "b", product);
    require_product(shape_after(op_a, a->view), shape_after(op_b, b->view), product);
    if (product.size() == 0) return;

    const Operand left(backend, *a), right(backend, *b);
    Operand result(backend, *c, beta == 0 ? Operand::kOverwritten : Operand::kNeeded);
    backend.gemm({left.view(), right.view(), result.view(), op_a == FC_TRANSPOSED,
                  op_b == FC_TRANSPOSED, alpha, beta});
    result.finish();
  });
}

fc_status fc_spmm(fc_context* context, const fc_csr* a, const fc_matrix* b, fc_matrix* c) {
  return guarded([&] {
    Backend& backend = backend_of(context);
    const Sparse& sparse = required(a, "a").view;
    const Dense& product = required(c, "c").view;
    require_input(sparse, "a", product);
    require_input(required(b, "b").view, "b", product);
    require_product({sparse.rows, sparse.cols}, {b->view.rows, b->view.cols}, product);
    if (product.size() == 0) return;

    const SparseOperand left(backend, *a);
    const Operand right(backend, *b);
    Operand result(backend, *c, Operand::kOverwritten);
    backend.spmm(left.view(), right.view(), result.view());
    result.finish();
  });
}

fc_status fc_random(fc_context* context, fc_distribution distribution, uint64_t seed,
                    fc_matrix* x) {
  return guarded([&] {
    Backend& backend = backend_of(context);
    require_enum(distribution, FC_NORMAL, "distribution");
    if (required(x, "x").view.size() == 0) return;

    Operand result(backend, *x, Operand::kOverwritten);
    backend.random(distribution, seed, result.view());
    result.finish();
  });
}

fc_status fc_bias_activation(fc_context* context, const fc_matrix* bias, fc_activation activation,
                             fc_matrix* x) {
  return guarded([&] {
    Backend& backend = backend_of(context);
    require_enum(activation, FC_SOFTMAX, "activation");
    require_input(required(bias, "bias").view, "bias", required(x, "x").view);
    require_shape(bias->view, 1, x->view.cols, "bias");
    if (x->view.size() == 0) return;

    const Operand row(backend, *bias);
    Operand result(backend, *x);
    activate(backend, row.view(), activation, result.view());
    result.finish();
  });
}

fc_status fc_softmax(fc_context* context, fc_matrix* x) {
  return guarded([&] {
    Backend& backend = backend_of(context);
    if (required(x, "x").view.size() == 0) return;

    Operand result(backend, *x);
    backend.softmax(result.view());
    result.finish();
  });
}
