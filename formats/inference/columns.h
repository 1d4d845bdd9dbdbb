// formats/inference/columns.h: the columns of data that comes without a structure, from its first rows.
#pragma once

#include "formats/format.h"
#include "formats/header_rows.h"
#include "formats/inference/shape.h"
#include "formats/input/dialect.h"

namespace varve {

// Without promised header rows, the first row is a header if it is all strings and the others are not.
Columns infer_delimited_columns(std::string_view text, const Dialect& dialect, HeaderRows header_rows);

// For rows that are each one literal: a JSON object, or a SQL tuple.
Columns infer_literal_columns(std::string_view text, ValueSyntax syntax);

}  // namespace varve
