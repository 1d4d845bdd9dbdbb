// formats/input/decimal_comma.h: numbers as much of the world writes them, such as 1.234,5 and 1 234,5.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace varve {

// The same text with a decimal point and no marks between thousands. Nothing if such a mark is out of place, as in 1.5.
std::optional<std::string> with_decimal_point(std::string_view text);

}  // namespace varve
