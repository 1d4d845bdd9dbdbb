// core/text/printable.h: text that cannot steer the terminal that shows it.
#pragma once

#include <string>
#include <string_view>

namespace varve {

// With escapes such as \n and \x1B for the bytes that are not UTF-8, and for the control characters that `kept` lacks.
std::string printable(std::string_view text, std::string_view kept = {});

}  // namespace varve
