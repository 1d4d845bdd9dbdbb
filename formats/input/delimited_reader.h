// formats/input/delimited_reader.h: reads the formats that are lines of fields, in any Dialect.
#pragma once

#include "formats/format.h"
#include "formats/header_rows.h"
#include "formats/input/dialect.h"

namespace varve {

std::unique_ptr<FormatReader> make_delimited_reader(const ReadRequest& request, Dialect dialect,
                                                    HeaderRows header_rows);

}  // namespace varve
