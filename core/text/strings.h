// core/text/strings.h: small operations on ASCII names and SQL text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace varve {

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);
std::string_view trim(std::string_view text);
std::string join(std::span<const std::string> pieces, std::string_view separator);
std::vector<std::string_view> split(std::string_view text, char separator);

// 'text' and `name`, escaped so that the SQL lexer reads the same bytes back.
std::string quote_string(std::string_view text);
std::string backquote(std::string_view name);
std::string backquote_if_needed(std::string_view name);

// "1.50 GiB".
std::string readable_size(double bytes);

}  // namespace varve
