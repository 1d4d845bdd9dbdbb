// query/files/file_insert.h: INSERT INTO FUNCTION file() and s3(). The file appears whole, or not at all.
#pragma once

#include "formats/format.h"
#include "sql/ast/statement.h"

namespace varve {

struct QueryContext;

// Returns the number of rows.
uint64_t insert_into_file(const ast::Insert& insert, InputStream& data, const QueryContext& context,
                          const QueryParameters* parameters);

}  // namespace varve
