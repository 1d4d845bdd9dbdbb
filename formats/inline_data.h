// formats/inline_data.h: the columns of data that comes with no structure, and all the rows of a small input.
#pragma once

#include "formats/format.h"

namespace varve {

// Throws if `data` has no rows to tell them by, or if two columns have one name.
Columns infer_columns(const Format& format, InputStream& data, const Settings& settings);
Columns infer_columns(const Format& format, std::string_view data, const Settings& settings);

// From a text such as 'id UInt8, name String'. Throws BAD_ARGUMENTS.
Columns parse_structure(const std::string& text);

std::vector<Chunk> read_all(const Format& format, const ReadRequest& request);

}  // namespace varve
