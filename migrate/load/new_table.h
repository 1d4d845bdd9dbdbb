// migrate/load/new_table.h: designs the table for a source that has none yet.
#pragma once

#include <optional>

#include "migrate/load/options.h"
#include "migrate/load/source.h"
#include "sql/ast/statement.h"

namespace varve::load {

// The comment of a table whose columns came from a sample, so that a field outside it is an error and is not skipped.
inline constexpr std::string_view kInferredComment = "Columns inferred by varve load";

// By its exact name, or else in another letter case.
std::optional<size_t> find_column(const Columns& columns, std::string_view name);

// Columns that hold the rows of both.
Columns merge_columns(const Columns& earlier, const Columns& later);

// CREATE TABLE IF NOT EXISTS. Unless the user wishes otherwise, it is partitioned as the source is, and ordered by
// its first date or time, or else by `id`.
ast::Statement design_table(const ast::TableName& name, const TableWishes& wishes, const Source& source);

}  // namespace varve::load
