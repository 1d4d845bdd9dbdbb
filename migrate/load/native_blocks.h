// migrate/load/native_blocks.h: rows that were read here, in the form in which they go to the server.
#pragma once

#include <string>

#include "formats/format.h"

namespace varve::load {

InputChunk slice_rows(const InputChunk& input, size_t offset, size_t count);

// Blocks of the Native format, from which the server can tell which values to fill with their DEFAULT.
std::string to_native_blocks(const InputChunk& input, const Columns& columns, const Settings& settings);

}  // namespace varve::load
