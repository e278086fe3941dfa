#include "csr.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace forgecore {

ColumnOrder column_order(const Sparse& matrix) {
  ColumnOrder order = ColumnOrder::kAscending;
  std::vector<bool> seen;  // all false between rows
  for (int64_t row = 0; row < matrix.rows; ++row) {
    const int32_t* const begin = matrix.columns + matrix.row_offsets[row];
    const int32_t* const end = matrix.columns + matrix.row_offsets[row + 1];
    if (std::adjacent_find(begin, end, std::greater_equal<>()) == end) continue;
    order = ColumnOrder::kUnsorted;
    seen.resize(matrix.cols);
    for (const int32_t* column = begin; column != end; ++column) {
      if (seen[*column]) return ColumnOrder::kRepeated;
      seen[*column] = true;
    }
    for (const int32_t* column = begin; column != end; ++column) seen[*column] = false;
  }
  return order;
}

template <class T>
void CanonicalCsr::fill(const Sparse& matrix, std::vector<T>& values) {
  row_offsets_.reserve(matrix.rows + 1);
  columns_.reserve(matrix.nonzeros);
  values.reserve(matrix.nonzeros);
  row_offsets_.push_back(0);
  // Column and position: repeated entries are added in the order in which they are stored.
  std::vector<std::pair<int32_t, int32_t>> entries;
  for (int64_t row = 0; row < matrix.rows; ++row) {
    entries.clear();
    for (int32_t i = matrix.row_offsets[row]; i < matrix.row_offsets[row + 1]; ++i) {
      entries.emplace_back(matrix.columns[i], i);
    }
    std::sort(entries.begin(), entries.end());
    for (auto entry = entries.begin(); entry != entries.end();) {
      const int32_t column = entry->first;
      double sum = 0;
      for (; entry != entries.end() && entry->first == column; ++entry) {
        sum += static_cast<const T*>(matrix.values)[entry->second];
      }
      columns_.push_back(column);
      values.push_back(sum);
    }
    row_offsets_.push_back(columns_.size());
  }
  view_.nonzeros = columns_.size();
  view_.row_offsets = row_offsets_.data();
  view_.columns = columns_.data();
  view_.values = values.data();
}

CanonicalCsr::CanonicalCsr(const Sparse& matrix) : view_(matrix) {
  if (matrix.dtype == FC_FLOAT32) {
    fill(matrix, floats_);
  } else {
    fill(matrix, doubles_);
  }
}

}  // namespace forgecore
