#include "core/text/escape.h"

#include <array>
#include <cstdint>

#include "core/text/ascii.h"
#include "core/text/utf8.h"

namespace varve {
namespace {

using ByteTable = std::array<char, 256>;

// Maps each byte of `from` to the one at its place in `to`, and the rest to zero.
constexpr ByteTable make_table(std::string_view from, std::string_view to) {
  ByteTable table{};
  for (size_t i = 0; i < from.size(); ++i) table[static_cast<uint8_t>(from[i])] = to[i];
  return table;
}

using namespace std::string_view_literals;
constexpr ByteTable kEscapes = make_table("\0\b\f\n\r\t\\'"sv, "0bfnrt\\'");
constexpr ByteTable kUnescapes = make_table("abefnrtv\\'\"`/=", "\a\b\x1B\f\n\r\t\v\\'\"`/=");
constexpr ByteTable kJsonEscapes = make_table("\b\f\n\r\t\\\"/", "bfnrt\\\"/");
constexpr ByteTable kJsonUnescapes = make_table("bfnrt\\\"/", "\b\f\n\r\t\\\"/");

char look_up(const ByteTable& table, char byte) { return table[static_cast<uint8_t>(byte)]; }

// Appends what the sequence after a backslash stands for, and returns how much of `text` it took.
size_t append_sequence(std::string_view text, std::string& out) {
  const char letter = text[0];
  if (const int byte = letter == 'x' ? ascii::hex_byte(text.substr(1)) : -1; byte >= 0) {
    out += static_cast<char>(byte);
    return 3;
  }
  if (const char byte = look_up(kUnescapes, letter); byte != 0 || letter == '0') {
    out += byte;
  } else if (letter != 'N') {
    if (static_cast<uint8_t>(letter) >= ' ') out += '\\';
    out += letter;
  }
  return 1;
}

// The number in the \uXXXX that `text` starts with, or -1.
int json_code_unit(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return -1;
  const int high = ascii::hex_byte(text.substr(2));
  const int low = ascii::hex_byte(text.substr(4));
  return high < 0 || low < 0 ? -1 : high << 8 | low;
}

}  // namespace

void append_escaped(std::string_view text, std::string& out) {
  size_t copied = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = look_up(kEscapes, text[i]);
    if (letter == 0) continue;
    out.append(text, copied, i - copied).append({'\\', letter});
    copied = i + 1;
  }
  out.append(text, copied);
}

void append_json_escaped(std::string_view text, bool escape_slashes, std::string& out) {
  for (size_t i = 0; i < text.size(); ++i) {
    const char byte = text[i];
    if (const char letter = look_up(kJsonEscapes, byte); letter != 0) {
      if (byte != '/' || escape_slashes) out += '\\';
      out += letter;
    } else if (static_cast<uint8_t>(byte) < ' ') {
      out.append("\\u00").append({ascii::kUpperHex[byte >> 4], ascii::kUpperHex[byte & 15]});
    } else if (byte == '\xE2' && (text.substr(i, 3) == "\u2028" || text.substr(i, 3) == "\u2029")) {
      out += text[i + 2] == '\xA8' ? "\\u2028" : "\\u2029";  // JavaScript takes these two for line ends.
      i += 2;
    } else {
      out += byte;
    }
  }
}

void append_unescaped(std::string_view text, std::string& out, char quote) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) {
      i += append_sequence(text.substr(i + 1), out);
    } else {
      out += text[i];
      if (quote != '\0' && text[i] == quote) ++i;
    }
  }
}

bool append_json_unescaped(std::string_view text, std::string& out) {
  for (size_t slash = text.find('\\'); slash != std::string_view::npos; slash = text.find('\\')) {
    out += text.substr(0, slash);
    text.remove_prefix(slash);
    if (text.size() > 1 && look_up(kJsonUnescapes, text[1]) != 0) {
      out += look_up(kJsonUnescapes, text[1]);
      text.remove_prefix(2);
      continue;
    }
    int value = json_code_unit(text);
    if (value < 0) return false;
    text.remove_prefix(6);
    if (const int second = json_code_unit(text); (value & 0xFC00) == 0xD800 && (second & 0xFC00) == 0xDC00) {
      value = 0x10000 + ((value & 0x3FF) << 10 | (second & 0x3FF));
      text.remove_prefix(6);
    }
    append_code_point(value, out);
  }
  out += text;
  return true;
}

size_t quoted_size(std::string_view text) {
  const char quote = text[0];
  for (size_t at = 0; (at = text.find(quote, at + 1)) != std::string_view::npos;) {
    const size_t backslashes = at - 1 - text.find_last_not_of('\\', at - 1);
    if (backslashes % 2 == 1) continue;
    ++at;
    if (at == text.size() || text[at] != quote) return at;
  }
  return std::string_view::npos;
}

}  // namespace varve
