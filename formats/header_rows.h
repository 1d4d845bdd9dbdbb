// formats/header_rows.h: the rows that the suffixes WithNames and WithNamesAndTypes put before a format's data.
#pragma once

#include <cstdint>

namespace varve {

enum class HeaderRows : uint8_t { none, names, names_and_types };

}  // namespace varve
