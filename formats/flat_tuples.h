// formats/flat_tuples.h: for formats that spread a tuple column `t` over the columns `t.a` and `t.b`.
#pragma once

#include "formats/format.h"

namespace varve {

Columns flatten_tuples(const Columns& columns);

// Reads the flattened columns through `make_reader` and puts the tuples together again.
std::unique_ptr<FormatReader> read_flat_tuples(
    const ReadRequest& request, const std::function<std::unique_ptr<FormatReader>(const ReadRequest&)>& make_reader);

}  // namespace varve
