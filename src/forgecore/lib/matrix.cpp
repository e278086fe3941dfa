#include "matrix.hpp"

#include <cstring>

#include "context.hpp"
#include "error.hpp"

namespace forgecore {
namespace {

const char* dtype_name(fc_dtype dtype) { return dtype == FC_FLOAT32 ? "float32" : "float64"; }

// BLAS and cuSPARSE count in 32-bit integers.
void require_dimensions(fc_dtype dtype, int64_t rows, int64_t cols) {
  require_enum(dtype, FC_FLOAT64, "element type");
  if (rows < 0 || cols < 0) {
    throw Error(FC_ERROR_SHAPE, "the shape " + shape_text(rows, cols) + " is negative");
  }
  if (rows > INT32_MAX || cols > INT32_MAX) {
    throw Error(FC_ERROR_LIMIT, shape_text(rows, cols) + " has a dimension past 2^31 - 1");
  }
}

Dense checked_dense(fc_dtype dtype, int64_t rows, int64_t cols, void* data) {
  require_dimensions(dtype, rows, cols);
  if (static_cast<size_t>(rows * cols) > PTRDIFF_MAX / element_bytes(dtype)) {
    throw Error(FC_ERROR_LIMIT, shape_text(rows, cols) + " does not fit the address space");
  }
  return {dtype, rows, cols, data};
}

void require_array(const void* data, int64_t count, size_t alignment, const char* name) {
  if (count == 0) return;
  require_pointer(data, name);
  if (reinterpret_cast<uintptr_t>(data) % alignment != 0) {
    throw Error(FC_ERROR_ARGUMENT, std::string(name) + " is not aligned to its element size");
  }
}

// Both back ends index memory with these numbers unchecked.
void require_valid_indices(const Sparse& matrix) {
  if (matrix.row_offsets[0] != 0 || matrix.row_offsets[matrix.rows] != matrix.nonzeros) {
    throw Error(FC_ERROR_ARGUMENT, "row_offsets must run from 0 to the number of nonzeros, " +
                                       std::to_string(matrix.nonzeros));
  }
  for (int64_t row = 0; row < matrix.rows; ++row) {
    if (matrix.row_offsets[row] > matrix.row_offsets[row + 1]) {
      throw Error(FC_ERROR_ARGUMENT, "row_offsets decreases after row " + std::to_string(row));
    }
  }
  for (int64_t i = 0; i < matrix.nonzeros; ++i) {
    if (matrix.columns[i] < 0 || matrix.columns[i] >= matrix.cols) {
      throw Error(FC_ERROR_ARGUMENT, "columns[" + std::to_string(i) + "] is " +
                                         std::to_string(matrix.columns[i]) + " in a matrix of " +
                                         shape_text(matrix.rows, matrix.cols));
    }
  }
}

void require_bytes_apart(const void* input, size_t bytes, const Dense& output) {
  if (bytes == 0 || output.size() == 0) return;
  const auto in = reinterpret_cast<uintptr_t>(input);
  const auto out = reinterpret_cast<uintptr_t>(output.data);
  if (in < out + output.bytes() && out < in + bytes) {
    throw Error(FC_ERROR_ARGUMENT, "the output overlaps an input");
  }
}

Buffer upload(Backend& backend, const void* data, size_t bytes) {
  Buffer buffer = make_buffer(backend, bytes);
  if (bytes > 0) backend.copy(data, buffer.get(), bytes);
  return buffer;
}

}  // namespace

fc_matrix allocate_matrix(const std::shared_ptr<Backend>& backend, fc_dtype dtype, int64_t rows,
                          int64_t cols) {
  Dense view = checked_dense(dtype, rows, cols, nullptr);
  Buffer storage = make_buffer(*backend, view.bytes());
  view.data = storage.get();
  return {view, backend, std::move(storage)};
}

void copy_matrix(const fc_matrix& from, const fc_matrix& to) {
  require_dtype(to.view.dtype, from.view.dtype, "the destination");
  require_shape(to.view, from.view.rows, from.view.cols, "the destination");
  // The driver does not copy between overlapping ranges, and GPU matrices overlap only themselves.
  if (from.view.size() == 0 || from.view.data == to.view.data) return;
  if (from.on_host() && to.on_host()) {
    std::memmove(to.view.data, from.view.data, from.view.bytes());
    return;
  }
  Backend& gpu = from.on_host() ? *to.owner : *from.owner;
  gpu.copy(from.view.data, to.view.data, from.view.bytes());
  gpu.synchronize();
}

std::string shape_text(int64_t rows, int64_t cols) {
  return std::to_string(rows) + " x " + std::to_string(cols);
}

void require_dtype(fc_dtype actual, fc_dtype expected, const char* name) {
  if (actual != expected) {
    throw Error(FC_ERROR_ARGUMENT, std::string(name) + " is " + dtype_name(actual) +
                                       " but must be " + dtype_name(expected));
  }
}

void require_shape(const Dense& matrix, int64_t rows, int64_t cols, const char* name) {
  if (matrix.rows != rows || matrix.cols != cols) {
    throw Error(FC_ERROR_SHAPE, std::string(name) + " is " + shape_text(matrix.rows, matrix.cols) +
                                    " but must be " + shape_text(rows, cols));
  }
}

void require_apart(const Dense& input, const Dense& output) {
  require_bytes_apart(input.data, input.bytes(), output);
}

void require_apart(const Sparse& input, const Dense& output) {
  require_bytes_apart(input.row_offsets, input.offset_bytes(), output);
  require_bytes_apart(input.columns, input.column_bytes(), output);
  require_bytes_apart(input.values, input.value_bytes(), output);
}

Operand::Operand(Backend& backend, const fc_matrix& matrix, Contents contents)
    : backend_(backend), origin_(matrix.view.data), view_(matrix.view) {
  if (matrix.owner.get() == &backend) return;
  if (!matrix.on_host()) {
    throw Error(FC_ERROR_ARGUMENT,
                "a matrix lives in the GPU memory of another context; move it with fc_matrix_copy");
  }
  if (backend.uses_host_memory()) return;
  copy_ = contents == kNeeded ? upload(backend, origin_, view_.bytes())
                              : make_buffer(backend, view_.bytes());
  view_.data = copy_.get();
}

void Operand::finish() {
  if (copy_) backend_.copy(view_.data, origin_, view_.bytes());
  backend_.synchronize();
}

SparseOperand::SparseOperand(Backend& backend, const fc_csr& matrix) : view_(matrix.view) {
  // cuSPARSE defines no result for repeated entries, and CUDA 10's also wants the columns sorted.
  // The CPU takes the same sums, since 2 * x - x is not x where x is huge or infinite.
  if (matrix.order == ColumnOrder::kRepeated ||
      (matrix.order == ColumnOrder::kUnsorted && !backend.uses_host_memory())) {
    view_ = canonical_.emplace(matrix.view).view();
  }
  if (backend.uses_host_memory()) return;
  row_offsets_ = upload(backend, view_.row_offsets, view_.offset_bytes());
  columns_ = upload(backend, view_.columns, view_.column_bytes());
  values_ = upload(backend, view_.values, view_.value_bytes());
  view_.row_offsets = static_cast<const int32_t*>(row_offsets_.get());
  view_.columns = static_cast<const int32_t*>(columns_.get());
  view_.values = values_.get();
}

}  // namespace forgecore

using namespace forgecore;

fc_status fc_matrix_wrap(fc_dtype dtype, int64_t rows, int64_t cols, void* data,
                         fc_matrix** matrix) {
  return guarded([&] {
    fc_matrix*& result = cleared(matrix, "matrix");
    const Dense view = checked_dense(dtype, rows, cols, data);
    require_array(data, view.size(), element_bytes(dtype), "data");
    result = new fc_matrix{view, nullptr, nullptr};
  });
}

fc_status fc_matrix_create(fc_context* context, fc_dtype dtype, int64_t rows, int64_t cols,
                           fc_matrix** matrix) {
  return guarded([&] {
    fc_matrix*& result = cleared(matrix, "matrix");
    fc_matrix zeros = allocate_matrix(required(context, "context").backend, dtype, rows, cols);
    if (zeros.view.size() > 0) zeros.owner->zero(zeros.view);
    zeros.owner->synchronize();
    result = new fc_matrix(std::move(zeros));
  });
}

fc_status fc_matrix_copy(const fc_matrix* from, fc_matrix* to) {
  return guarded([&] { copy_matrix(required(from, "from"), required(to, "to")); });
}

void fc_matrix_destroy(fc_matrix* matrix) { delete matrix; }

fc_status fc_csr_wrap(fc_dtype dtype, int64_t rows, int64_t cols, int64_t nonzeros,
                      const int32_t* row_offsets, const int32_t* columns, const void* values,
                      fc_csr** matrix) {
  return guarded([&] {
    fc_csr*& result = cleared(matrix, "matrix");
    require_dimensions(dtype, rows, cols);
    require_array(row_offsets, rows + 1, sizeof(int32_t), "row_offsets");
    require_array(columns, nonzeros, sizeof(int32_t), "columns");
    require_array(values, nonzeros, element_bytes(dtype), "values");
    const Sparse view{dtype, rows, cols, nonzeros, row_offsets, columns, values};
    require_valid_indices(view);
    result = new fc_csr{view, column_order(view)};
  });
}

void fc_csr_destroy(fc_csr* matrix) { delete matrix; }
