// formats/input/encoding.h: text in the encoding that input_format_encoding names, as UTF-8.
#pragma once

#include <memory>
#include <string_view>

#include "core/io/stream.h"

namespace varve {

struct Settings;

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Drops a byte order mark. With 'auto', bytes pass as they are unless that mark is UTF-16's. `input` must outlive the
// result, and is not read before it is.
std::unique_ptr<InputStream> as_utf8(InputStream& input, const Settings& settings);

}  // namespace varve
