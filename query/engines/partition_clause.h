// query/engines/partition_clause.h: which partition a PARTITION clause names, for a table that need not exist.
#pragma once

#include <optional>
#include <string>

#include "expr/context.h"
#include "sql/ast/definition.h"
#include "storage/part/table_schema.h"

namespace varve {

// Its id; nothing for PARTITION ALL.
std::optional<std::string> partition_id_of(const ast::Partition& partition, const TableSchema& schema,
                                           const FunctionContext& functions);

}  // namespace varve
