// server/console/console.h: serves the web console, whose files in page/ are part of the binary.
//
// They are the same for everybody and need no password. The page asks for data as any other client does.
#pragma once

#include <string_view>

#include "server/http/exchange.h"

namespace varve {

inline constexpr std::string_view kConsolePath = "/play";

bool is_console_path(std::string_view path);

// Requires is_console_path().
void serve_console(http::Exchange& exchange);

}  // namespace varve
