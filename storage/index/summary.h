// storage/index/summary.h: the summaries of expressions that a part stores. docs/part-format.md gives their bytes.
//
// All but bounds are stored for each row group, and are read whenever they are needed and not kept.
#pragma once

#include <string_view>
#include <vector>

#include "core/vector/chunk.h"
#include "expr/expression.h"
#include "storage/encoding/block.h"
#include "storage/part/table_schema.h"

namespace varve {

// Equal only for summaries that store the same bytes for the same rows. It knows columns by id and type, so it lasts
// through a RENAME COLUMN. `context` is whatever else the expression's meaning depends on.
uint64_t signature_of(const Summary& summary, const TableSchema& schema, std::string_view context);

// The flat values of `expression`, whose inputs are positions in `table`, for the given rows.
Vector evaluate_rows(const ExpressionPtr& expression, const Chunk& table, Rows rows);

// `values` are those of the summary's expression in one row group: flat, or a result of deduplicate().
BlockRun encode_summary(const Summary& summary, const Vector& values);

// What the block of a set holds: each granule's distinct values, or nothing where they were too many.
struct GranuleSets {
  Vector values;
  std::vector<uint32_t> counts;  // How many of them, in turn, are each granule's. Zero for too many.
};

GranuleSets read_sets(std::string_view block, const Type& type);

}  // namespace varve
