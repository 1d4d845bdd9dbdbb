// core/text/display_width.h: how many columns of a terminal a text takes.
#pragma once

#include <string_view>

namespace varve {

// In a terminal, combining marks take no room, and East Asian characters and emoji take two cells.
size_t display_width(std::string_view text);

}  // namespace varve
