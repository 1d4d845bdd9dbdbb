// storage/merge/combiner.h: applies a table's combining policy. Inserts, merges and FINAL all use it.
//
// Immutable and thread-safe.
#pragma once

#include <vector>

#include "expr/aggregates/aggregate_function.h"
#include "storage/merge/row_keys.h"
#include "storage/merge/summed_map.h"
#include "storage/part/table_schema.h"

namespace varve {

class Combiner {
 public:
  // `schema` must outlive the combiner.
  explicit Combiner(const TableSchema& schema);

  // Whether every row that it leaves is one of the rows that it was given, unchanged.
  bool only_selects() const { return summed_.empty() && aggregated_.empty() && maps_.empty(); }

  // The columns that decide which rows are left, as positions in the schema.
  const std::vector<size_t>& deciding_columns() const { return deciding_; }

  // Throws INCORRECT_DATA for a sign or a deletion mark that the policy cannot read.
  void check_inserted(const Chunk& values) const;

  // Removes rows from `order`, which lists all the rows by key, oldest first among equal keys. A row that stands for
  // several gets their combined values. `values` has a place for each column of the schema; a column that is neither
  // deciding nor wanted may be empty. Returns whether the keys left are known to be unique.
  bool combine(const RowKeys& keys, Chunk& values, std::vector<uint32_t>& order) const;

 private:
  struct Aggregated {
    size_t column = 0;
    AggregateFunctionPtr function;
  };

  void choose_folded_columns();
  void fold(Chunk& values, Rows order, std::span<const Tie> ties) const;
  uint32_t* write_survivors(const Chunk& values, Rows tied, uint32_t* out) const;
  void drop_zero_sums(const Chunk& values, std::vector<uint32_t>& order) const;

  const TableSchema& schema_;
  const CombiningPolicy& policy_;
  std::vector<size_t> deciding_;
  std::vector<size_t> summed_;
  std::vector<Aggregated> aggregated_;
  std::vector<SummedMap> maps_;
};

}  // namespace varve
