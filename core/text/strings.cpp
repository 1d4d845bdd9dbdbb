#include "core/text/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace varve {
namespace {

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + ('a' - 'A')) : letter; }
char upper(char letter) { return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - ('a' - 'A')) : letter; }
bool starts_word(char letter) { return letter == '_' || lower(letter) != upper(letter); }
bool continues_word(char letter) { return starts_word(letter) || (letter >= '0' && letter <= '9'); }

std::string quote(std::string_view text, char mark) {
  std::string quoted(1, mark);
  for (const char letter : text) {
    switch (letter) {
      case '\0': quoted += "\\0"; break;
      case '\b': quoted += "\\b"; break;
      case '\f': quoted += "\\f"; break;
      case '\n': quoted += "\\n"; break;
      case '\r': quoted += "\\r"; break;
      case '\t': quoted += "\\t"; break;
      default:
        if (letter == mark || letter == '\\') quoted += '\\';
        quoted += letter;
    }
  }
  return quoted + mark;
}

// Words that would be read as something other than a name wherever they stood.
bool is_reserved(std::string_view word) {
  static constexpr std::array kReserved = {"all",      "case",     "distinct", "false",  "from", "inf",
                                           "infinity", "interval", "nan",      "not",    "null", "select",
                                           "table",    "top",      "true",     "values", "with"};
  return std::ranges::any_of(kReserved, [&](const char* reserved) { return equals_ignoring_case(word, reserved); });
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), upper);
  return result;
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower, lower);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\r\f\v";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  std::string joined;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) joined += separator;
    joined += pieces[i];
  }
  return joined;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string quote_string(std::string_view text) { return quote(text, '\''); }

std::string backquote(std::string_view name) { return quote(name, '`'); }

std::string backquote_if_needed(std::string_view name) {
  const bool is_word = !name.empty() && starts_word(name[0]) && std::ranges::all_of(name, continues_word);
  return is_word && !is_reserved(name) ? std::string(name) : backquote(name);
}

std::string readable_size(double bytes) {
  static constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB", "YiB"};
  size_t unit = 0;
  for (; unit + 1 < kUnits.size() && std::abs(bytes) >= 1024; ++unit) bytes /= 1024;
  return fmt::format("{:.2f} {}", bytes, kUnits[unit]);
}

}  // namespace varve
