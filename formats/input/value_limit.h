// formats/input/value_limit.h: the most bytes that one row of a text format, or one string of a binary one, may have.
//
// Either is held whole while it is read. A process is one server, so the limit is the process's.
#pragma once

#include <cstddef>

namespace varve {

size_t max_value_size();

// Requires: nothing is being read yet.
void set_max_value_size(size_t bytes);

}  // namespace varve
