// formats/inference/columns.h: the columns of data that comes without a structure, from its first rows.
#pragma once

#include "formats/format.h"
#include "formats/header_rows.h"
#include "formats/inference/shape.h"
#include "formats/input/dialect.h"

namespace varve {

// Without promised header rows, the first row is a header if it is all strings and the others are not.
// Finds the delimiter and passes over a title, as the reader will.
Columns infer_delimited_columns(std::string_view text, Dialect dialect, HeaderRows header_rows,
                                const Settings& settings);

// Without the last row, if the sample is so long that it may end inside one.
std::string_view sampled_rows(std::string_view sample, const Dialect& dialect);

// A column for each member of an object, or each field of a tuple.
Columns columns_of_members(const Shape& rows, ValueSyntax syntax);

// For rows that are each one literal: a JSON object, or a SQL tuple.
Columns infer_literal_columns(std::string_view text, ValueSyntax syntax);

}  // namespace varve
