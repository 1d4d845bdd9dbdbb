// storage/merge/summed_map.h: a Nested column named ...Map, which a Summing table adds up key by key.
//
// Its first field is a key, and so is every field whose name ends in ID, Key or Type. The others are numbers.
#pragma once

#include <vector>

#include "expr/expression.h"
#include "storage/merge/row_keys.h"
#include "storage/part/table_schema.h"

namespace varve {

struct SummedMap {
  std::vector<size_t> columns;  // Positions in the schema: the keys, and then the values.
  size_t keys = 0;
};

// Leaves out any that has one of the sorted `key_columns`.
std::vector<SummedMap> find_summed_maps(const TableSchema& schema, std::span<const ColumnId> key_columns);

// Gives the first row of each tie the entries of all its rows, sorted by key, without those whose sums are all zero.
void sum_map_ties(const SummedMap& map, Chunk& values, Rows order, std::span<const Tie> ties);

}  // namespace varve
