// query/rewrite/type_change.h: what it takes to give a column another type.
#pragma once

#include "expr/expression.h"
#include "storage/part/table_schema.h"

namespace varve {

// Whether every stored value of `from` is, byte for byte, its own conversion to `to`. Then no data is touched.
bool reads_alike(const Type& from, const Type& to);

// Whether `column` is a version that only ends the sorting key, and `to` is a wider integer of the same
// sign. The rows then stay in order.
bool widens_version(const TableSchema& schema, size_t column, const Type& to);

// Throws if the keys of `schema` would order or divide its rows differently once the column had the type `to`.
void require_same_keys(const TableSchema& schema, size_t column, const Type& to);

// `value` in the type `to`. A value that does not fit is an error, and so is a NULL that `to` cannot hold.
ExpressionPtr convert_strictly(ExpressionPtr value, const Type& to);

}  // namespace varve
