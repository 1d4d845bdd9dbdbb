// query/files/file_table.h: the table that file() and s3() stand for.
#pragma once

#include "query/files/file_call.h"
#include "query/table/context.h"

namespace varve {

// Lists the files now. The first that is not empty decides the format and the columns, unless the call does.
TablePtr open_file_table(const FileCall& call, const QueryContext& context);

}  // namespace varve
