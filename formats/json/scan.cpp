#include "formats/json/scan.h"

#include <algorithm>

#include "core/text/byte_scanner.h"
#include "core/text/escape.h"
#include "core/text/strings.h"

namespace varve::json {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

}  // namespace

size_t find_value_end(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool closes = text[i] == ']' || text[i] == '}';
    if (depth == 0 && (closes || text[i] == ',')) return i;
    depth += text[i] == '[' || text[i] == '{';
    depth -= closes;
    if (text[i] == '"') i += std::min(quoted_size(text.substr(i)), text.size() - i) - 1;
  }
  return kNotFound;
}

size_t object_size(std::string_view text) {
  ByteScanner<4> scanner(text, {'"', '\\', '{', '}'});
  size_t depth = 0;
  bool is_in_string = false;
  for (size_t at = 0; (at = scanner.next() - text.data()) < text.size();) {
    if (text[at] == '\\') {
      scanner.seek(text.data() + std::min(at + 2, text.size()));
    } else if (text[at] == '"') {
      is_in_string = !is_in_string;
    } else if (!is_in_string) {
      text[at] == '{' ? ++depth : --depth;
      if (depth == 0) return at + 1;
    }
  }
  return kNotFound;
}

bool take(std::string_view& text, char symbol) {
  skip_spaces(text);
  if (!text.starts_with(symbol)) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<std::string_view> take_key(std::string_view& text) {
  skip_spaces(text);
  const size_t size = text.starts_with('"') ? quoted_size(text) : kNotFound;
  if (size == kNotFound) return std::nullopt;
  const std::string_view key = text.substr(0, size);
  text.remove_prefix(size);
  return take(text, ':') ? std::optional(key) : std::nullopt;
}

std::optional<std::string_view> take_value(std::string_view& text) {
  skip_spaces(text);
  const size_t end = find_value_end(text);
  if (end == kNotFound || end == 0) return std::nullopt;
  const std::string_view value = trim(text.substr(0, end));
  text.remove_prefix(end);
  return value;
}

}  // namespace varve::json
