// Compressed sparse rows whose columns are out of order or repeated.
#pragma once

#include <vector>

#include "backend.hpp"

namespace forgecore {

// kUnsorted if some row's columns are out of order, but kRepeated if some row lists one twice.
enum class ColumnOrder { kAscending, kUnsorted, kRepeated };

// The indices must be valid.
ColumnOrder column_order(const Sparse& matrix);

// A copy on the host with ascending columns, in which repeated entries are replaced by their sum.
class CanonicalCsr {
 public:
  explicit CanonicalCsr(const Sparse& matrix);
  CanonicalCsr(const CanonicalCsr&) = delete;
  const Sparse& view() const { return view_; }

 private:
  template <class T>
  void fill(const Sparse& matrix, std::vector<T>& values);

  Sparse view_;
  std::vector<int32_t> row_offsets_, columns_;
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

}  // namespace forgecore
