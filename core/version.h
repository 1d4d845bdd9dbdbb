// core/version.h: the ClickHouse release that Varve behaves like. Clients choose features by it.
#pragma once

#include <string_view>

namespace varve {

inline constexpr std::string_view kClickHouseVersion = "26.7.2.1";

}  // namespace varve
