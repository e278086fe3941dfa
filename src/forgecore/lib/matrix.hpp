// Matrix handles, their checks, and their way into a back end's memory.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "backend.hpp"
#include "csr.hpp"

struct fc_matrix {
  forgecore::Dense view;
  std::shared_ptr<forgecore::Backend> owner;  // null for the caller's memory
  forgecore::Buffer storage;

  bool on_host() const { return !owner || owner->uses_host_memory(); }
};

struct fc_csr {
  forgecore::Sparse view;
  forgecore::ColumnOrder order;
};

namespace forgecore {

// A matrix in the back end's memory, with undefined contents.
fc_matrix allocate_matrix(const std::shared_ptr<Backend>& backend, fc_dtype dtype, int64_t rows,
                          int64_t cols);
void copy_matrix(const fc_matrix& from, const fc_matrix& to);

std::string shape_text(int64_t rows, int64_t cols);
void require_dtype(fc_dtype actual, fc_dtype expected, const char* name);
void require_shape(const Dense& matrix, int64_t rows, int64_t cols, const char* name);
void require_apart(const Dense& input, const Dense& output);
void require_apart(const Sparse& input, const Dense& output);

// A matrix as a back end needs it: itself if it already lives there, or else a temporary copy.
class Operand {
 public:
  enum Contents { kNeeded, kOverwritten };

  Operand(Backend& backend, const fc_matrix& matrix, Contents contents = kNeeded);
  const Dense& view() const { return view_; }
  // Waits for the work on an output and brings the result to the caller's matrix.
  void finish();

 private:
  Backend& backend_;
  void* origin_;
  Dense view_;
  Buffer copy_;
};

// The same for a sparse input, which always starts on the host and may need sorting there.
class SparseOperand {
 public:
  SparseOperand(Backend& backend, const fc_csr& matrix);
  const Sparse& view() const { return view_; }

 private:
  Sparse view_;
  std::optional<CanonicalCsr> canonical_;
  Buffer row_offsets_, columns_, values_;
};

}  // namespace forgecore
