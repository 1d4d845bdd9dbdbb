// migrate/mysql/schema/translate.h: the Varve table that holds a MySQL table's rows. docs/mysql.md lists the types.
#pragma once

#include "core/types/type.h"
#include "migrate/mysql/schema/table.h"
#include "sql/ast/definition.h"

namespace varve::mysql {

// Varve's decimals have at most this many digits. A wider one becomes its exact text.
inline constexpr unsigned kMostDecimalDigits = 38;

// The _version of rows that come from a copy or a dump. Those from the binlog have higher ones.
inline constexpr uint64_t kCopiedVersion = 1;

Type translate_type(const Column& column);
Columns translate_columns(const Table& table);

enum class Layout {
  plain,     // A MergeTree in the order of the key, if there is one.
  followed,  // A ReplacingMergeTree that also has _sign and _version, which an INSERT need not give.
};

// Has the table's name, and no database. For Layout::followed, throws NOT_IMPLEMENTED if it cannot be followed.
ast::CreateTable translate_table(const Table& table, Layout layout);

}  // namespace varve::mysql
