// formats/binary/header.h: the names and types of columns, as Native and RowBinary state them.
#pragma once

#include <string>

#include "core/types/type.h"
#include "formats/binary/buffered_input.h"

namespace varve {

// Each refuses a size that no table has, which is how data in another format usually shows.
size_t read_column_count(BufferedInput& in);
std::string read_column_name(BufferedInput& in);
Type read_column_type(BufferedInput& in);

}  // namespace varve
