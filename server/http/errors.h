// server/http/errors.h: an Error as ClickHouse's clients expect it: its status, its header and its text.
#pragma once

#include <string>

#include "core/error.h"
#include "server/http/exchange.h"

namespace varve::http {

// "Code: 60. DB::Exception: <message>. (UNKNOWN_TABLE) (version ...)", with a line end.
std::string error_text(const Error& error);

ResponseHead error_head(const Error& error);

// What follows the rows when an error comes after the status was sent. `tag` is X-ClickHouse-Exception-Tag.
std::string late_error_block(const Error& error, std::string_view tag);

}  // namespace varve::http
