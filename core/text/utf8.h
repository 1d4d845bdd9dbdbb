// core/text/utf8.h: code points in text that may not be valid UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace varve {

inline bool is_continuation_byte(char byte) { return (byte & 0xC0) == 0x80; }

inline size_t count_code_points(std::string_view text) {
  size_t count = 0;
  for (const char byte : text) count += !is_continuation_byte(byte);
  return count;
}

// Where code point number `index` starts, or the size of the text.
size_t code_point_offset(std::string_view text, size_t index);

struct CodePoint {
  char32_t value = 0;
  size_t bytes = 0;  // 0 for a sequence that is not valid.
};

// The first one of `text`, which is not empty.
CodePoint decode_code_point(std::string_view text);
void append_code_point(char32_t value, std::string& out);

bool is_ascii(std::string_view text);
bool is_valid_utf8(std::string_view text);

// Appends `text` with one U+FFFD for each run of bytes that are not valid.
void append_valid_utf8(std::string_view text, std::string& out);

// Quoted, valid and short enough for an error message.
std::string quote_excerpt(std::string_view text);

}  // namespace varve
