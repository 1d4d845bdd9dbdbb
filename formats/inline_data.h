// formats/inline_data.h: rows from text that is whole in memory, as the table function format() has it.
#pragma once

#include "formats/format.h"

namespace varve {

// Throws if `data` has no rows to tell them by, or if two columns have one name.
Columns infer_columns(const Format& format, std::string_view data, const Settings& settings);

std::vector<Chunk> read_all(const Format& format, const ReadRequest& request);

}  // namespace varve
