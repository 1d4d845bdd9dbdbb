// storage/overlay/row_edit.h: what a statement does to each row of a table, and doing it to rows in memory.
//
// Expressions read and write numbered slots. The first slots start out as the table's stored columns, the next two as
// _part and _partition_id, and any others are assigned before they are read. An expression sees only the rows that its
// step selects, so it cannot fail on another row, or on a deleted one.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/vector/chunk.h"
#include "expr/expression.h"

namespace varve {

inline constexpr size_t kVirtualSlots = 2;

struct EditStep {
  struct Assignment {
    ColumnId slot = 0;
    ExpressionPtr value;  // Has another type than the slot only in a step for all rows.
    std::string place;    // For errors.
  };
  using Round = std::vector<Assignment>;  // All are computed before any is assigned.

  std::optional<std::string> partition;         // The id of the only one that it applies to.
  std::optional<uint32_t> only_without_column;  // It leaves alone the parts that store the column with this id.
  ExpressionPtr condition;                      // Null selects every row.
  bool deletes = false;
  std::vector<Round> rounds;
};

struct RowEdit {
  std::vector<EditStep> steps;
  std::vector<ColumnId> results;  // The slot of each stored column that the table has afterwards.
};

// One run of rows, as the steps so far have left it. Not thread-safe.
class EditedRows {
 public:
  using ReadSlot = std::function<Vector(ColumnId slot)>;  // Its first value in all rows. Called once, if at all.

  // `live` lists the rows that are not deleted. Nothing stands for all.
  EditedRows(size_t rows, std::optional<std::vector<uint32_t>> live, ReadSlot read);

  bool apply(const EditStep& step);  // Whether it selected any row.

  const Vector& slot(ColumnId slot);
  Rows live() const { return live_; }

  Chunk live_rows_of(const std::vector<ColumnId>& slots) { return gather(slots, live_); }

 private:
  Chunk gather(const std::vector<ColumnId>& slots, Rows rows);
  std::vector<uint32_t> select(const ExpressionPtr& condition);
  Vector compute(const EditStep::Assignment& assignment, Rows rows, bool keeps_others);

  const size_t rows_;
  const ReadSlot read_;
  std::vector<uint32_t> live_;
  std::map<ColumnId, Vector> slots_;
};

// `values` with the given rows taken from `replacements`.
Vector replace_rows(const Vector& values, Rows rows, const Vector& replacements);

}  // namespace varve
