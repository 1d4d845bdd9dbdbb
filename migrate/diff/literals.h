// migrate/diff/literals.h: values and keys as SQL that means exactly them. Pure functions.
#pragma once

#include <string>

#include "migrate/diff/side.h"
#include "migrate/mysql/schema/table.h"

namespace varve::diff {

std::string varve_literal(const Vector& values, size_t row);

// Varve's SQL for each column of a digest's key, and for its hash.
std::vector<std::string> key_expressions(const Shape& shape);
std::string row_hash_expression(const Shape& shape);

// Conditions of a moderate length, which together choose the rows with these keys.
std::vector<std::string> varve_key_conditions(const Shape& shape, const Chunk& keys);

// What equals that value of `column` in MySQL. The value is not NULL.
std::string mysql_literal(const mysql::Column& column, const Vector& values, size_t row);

}  // namespace varve::diff
