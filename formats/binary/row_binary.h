// formats/binary/row_binary.h: the RowBinary formats, whose rows are their values' bytes with nothing between them.
#pragma once

#include "formats/format.h"
#include "formats/header_rows.h"

namespace varve {

std::unique_ptr<FormatWriter> make_row_binary_writer(const WriteRequest& request, HeaderRows header_rows);

}  // namespace varve
