// query/analyzer/from/table_functions.h: the tables that are computed and not stored.
#pragma once

#include <memory>

#include "sql/ast/expression.h"

namespace varve {

class Table;
class Tables;

// Adds system.one, system.numbers, system.zeros, their _mt twins, and system.table_functions.
void attach_generated_tables(Tables& tables);

namespace analyzer {

class Scope;

// Throws UNKNOWN_FUNCTION, or NOT_IMPLEMENTED for a table function that only ClickHouse has.
std::shared_ptr<Table> call_table_function(const ast::Function& call, Scope& scope);

}  // namespace analyzer
}  // namespace varve
