// storage/scan/scan_filter.h: applies a scan's conjuncts one after another, each to the rows that the others left.
//
// It times them as it goes, and runs first those that remove the most rows for their cost, reading included.
// Not thread-safe: each cursor has its own.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "expr/evaluator.h"
#include "storage/scan/scan_plan.h"
#include "storage/scan/top_pruner.h"

namespace varve {

// Some rows of a batch, ascending. Nothing means all.
using Selection = std::optional<Rows>;

class ScanFilter {
 public:
  using ReadColumn = std::function<Vector(const ScanColumn& column, Selection rows)>;

  // The arguments must outlive the filter. `top` may be null.
  ScanFilter(const TableSchema& schema, const Expressions& conjuncts, const TopPruner* top);

  // Those of `candidates`, in a batch of `rows`, that pass. Valid until the next call.
  Selection select(size_t rows, Selection candidates, ProvenConjuncts proven, const ReadColumn& read);

 private:
  class Conjunct {
   public:
    Conjunct(ExpressionPtr condition, ProvenConjuncts bit);

    ProvenConjuncts bit() const { return bit_; }
    bool can_throw() const { return condition_->can_throw(); }
    const std::vector<ColumnId>& columns() const { return columns_; }
    void replace(ExpressionPtr condition);

    Rows select(const Chunk& input);
    void record(size_t rows, size_t passed, double nanoseconds);
    double rank() const;  // Lower runs earlier.

   private:
    Rows select_by_codes(const Vector& input);

    ExpressionPtr condition_;
    const ProvenConjuncts bit_;
    const std::vector<ColumnId> columns_;
    std::optional<RowFilter> filter_;  // Made on first use.

    uint64_t dictionary_id_ = 0;
    std::vector<uint8_t> entry_passes_;
    std::vector<uint32_t> selected_;

    double rows_removed_;
    double nanoseconds_;
  };

  void follow_bound();
  void reorder();

  const TableSchema& schema_;
  const TopPruner* const top_;
  std::vector<std::unique_ptr<Conjunct>> conjuncts_;  // In the order in which they run.
  Conjunct* bound_conjunct_ = nullptr;
  Value bound_;
  std::vector<uint32_t> survivors_;
};

}  // namespace varve
