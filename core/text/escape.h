// core/text/escape.h: backslash escapes, as in TabSeparated and SQL, and as in JSON. All functions append to `out`.
#pragma once

#include <string>
#include <string_view>

namespace varve {

void append_escaped(std::string_view text, std::string& out);
void append_json_escaped(std::string_view text, bool escape_slashes, std::string& out);

// An unknown sequence keeps its backslash, so 100\% stays a LIKE pattern. Two of `quote`, if one is given, make one.
void append_unescaped(std::string_view text, std::string& out, char quote = '\0');

// False for a sequence that JSON does not have.
bool append_json_unescaped(std::string_view text, std::string& out);

// The size, with its quotes, of the string that `text` starts with; npos if it never closes. A quote does not close
// it after a backslash, or when it is doubled.
size_t quoted_size(std::string_view text);

}  // namespace varve
