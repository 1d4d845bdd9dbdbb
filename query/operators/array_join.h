// query/operators/array_join.h: a row for each element of an array.
#pragma once

#include "core/run/source.h"

namespace varve {

// The input's last `arrays` columns are arrays or maps, of equal sizes within a row. Each is replaced by its element,
// and the other columns are repeated. With `keep_empty`, empty arrays give one row of default elements.
SourcePtr make_array_join(SourcePtr input, size_t arrays, bool keep_empty, const Execution& execution);

}  // namespace varve
