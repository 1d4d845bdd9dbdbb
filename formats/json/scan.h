// formats/json/scan.h: finds where JSON values begin and end, without reading them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace varve::json {

// What the formats with Strings in their name write for NULL.
inline constexpr std::string_view kNullString = "ᴺᵁᴸᴸ";

inline constexpr const char* kDocumentType = "application/json; charset=UTF-8";
inline constexpr const char* kLinesType = "application/x-ndjson; charset=UTF-8";

// The first comma or closing bracket that is outside all brackets and strings of `text`, or npos.
size_t find_value_end(std::string_view text);

// Of the object that `text` starts with, or npos if it never closes. `text` has a Buffer's padding.
size_t object_size(std::string_view text);

// These remove what they find, and the spaces before it, from the start of `text`.
bool take(std::string_view& text, char symbol);
std::optional<std::string_view> take_key(std::string_view& text);    // With its quotes. Also removes the colon.
std::optional<std::string_view> take_value(std::string_view& text);  // One that a comma or a bracket follows.

}  // namespace varve::json
