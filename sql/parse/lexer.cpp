#include "sql/parse/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace varve::sql {
namespace {

constexpr size_t kUnclosed = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_hex_digit(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }
bool is_binary_digit(char c) { return c == '0' || c == '1'; }
bool is_word_char(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$'; }
char char_at(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

// Each function named *_length measures what `text` starts with, and gives 0 if that is something else.

size_t space_length(std::string_view text) {
  if (text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r')) return 1;
  // The no-break space, the byte order mark and the typographic spaces arrive with pasted text.
  if (text.starts_with("\u00A0") || text.starts_with("\u0085")) return 2;
  if (text.starts_with("\uFEFF") || text.starts_with("\u3000") || text.starts_with("\u202F")) return 3;
  const bool typographic = text.size() >= 3 && text.starts_with("\xE2\x80") && static_cast<uint8_t>(text[2]) <= 0x8D;
  return typographic ? 3 : 0;
}

size_t comment_length(std::string_view text) {
  if (text.starts_with("--") || text.starts_with("//") || text.starts_with("# ") || text.starts_with("#!")) {
    return std::min(text.find('\n'), text.size());
  }
  if (!text.starts_with("/*")) return 0;
  size_t open = 0;
  for (size_t at = 0; at + 1 < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair != "/*" && pair != "*/") continue;
    open += pair == "/*" ? 1 : -1;
    ++at;
    if (open == 0) return at + 1;
  }
  return kUnclosed;
}

size_t quoted_length(std::string_view text) {
  const char quote = text[0];
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == quote && char_at(text, at + 1) != quote) return at + 1;
    if (text[at] == quote || text[at] == '\\') ++at;
  }
  return kUnclosed;
}

// $tag$text$tag$.
size_t heredoc_length(std::string_view text) {
  size_t at = 1;
  while (char_at(text, at) != '$' && is_word_char(char_at(text, at))) ++at;
  if (char_at(text, at) != '$') return 0;
  const std::string_view tag = text.substr(0, at + 1);
  const size_t close = text.find(tag, tag.size());
  return close == std::string_view::npos ? kUnclosed : close + tag.size();
}

// x'4A' and b'0101'.
size_t byte_string_length(std::string_view text) {
  const char base = static_cast<char>(text[0] | 0x20);
  if ((base != 'x' && base != 'b') || char_at(text, 1) != '\'') return 0;
  size_t at = 2;
  while ((base == 'x' ? is_hex_digit : is_binary_digit)(char_at(text, at))) ++at;
  return char_at(text, at) == '\'' ? at + 1 : 0;
}

size_t skip_digits(std::string_view text, size_t at, bool (*accepts)(char)) {
  const size_t begin = at;
  while (accepts(char_at(text, at)) || (at > begin && char_at(text, at) == '_' && accepts(char_at(text, at + 1)))) ++at;
  return at;
}

size_t number_length(std::string_view text) {
  const char base = text[0] == '0' ? static_cast<char>(char_at(text, 1) | 0x20) : '\0';
  if (base == 'b' && is_binary_digit(char_at(text, 2))) return skip_digits(text, 2, is_binary_digit);
  const bool hex = base == 'x' && is_hex_digit(char_at(text, 2));
  const auto digit = hex ? is_hex_digit : is_digit;
  size_t at = skip_digits(text, hex ? 2 : 0, digit);
  if (char_at(text, at) == '.') at = skip_digits(text, at + 1, digit);
  if ((char_at(text, at) | 0x20) != (hex ? 'p' : 'e')) return at;
  const size_t exponent = at + (char_at(text, at + 1) == '-' || char_at(text, at + 1) == '+' ? 2 : 1);
  return is_digit(char_at(text, exponent)) ? skip_digits(text, exponent, is_digit) : at;
}

size_t word_length(std::string_view text) {
  return std::find_if_not(text.begin(), text.end(), is_word_char) - text.begin();
}

size_t symbol_length(std::string_view text) {
  static constexpr std::array<std::string_view, 10> kLong = {
      "<=>", "<=", ">=", "<>", "!=", "==", "->", "::", "||", "@@"};
  for (const std::string_view symbol : kLong) {
    if (text.starts_with(symbol)) return symbol.size();
  }
  return 1;
}

bool ends_operand(const Token& token) {
  return token.kind == TokenKind::word || token.kind == TokenKind::quoted_name || token.kind == TokenKind::number ||
         token.text == ")" || token.text == "]";
}

Token take(TokenKind kind, std::string_view text, size_t length) {
  return {length == kUnclosed ? TokenKind::unclosed : kind, text.substr(0, length)};
}

Token read_token(std::string_view text, const Token& previous) {
  const char first = text[0];
  if (first == '\'') return take(TokenKind::string, text, quoted_length(text));
  if (first == '`' || first == '"') return take(TokenKind::quoted_name, text, quoted_length(text));
  if (const size_t length = first == '$' ? heredoc_length(text) : byte_string_length(text)) {
    return take(TokenKind::string, text, length);
  }

  const bool touches_operand = ends_operand(previous) && previous.text.end() == text.begin();
  if (is_digit(first) || (first == '.' && is_digit(char_at(text, 1)) && !touches_operand)) {
    const size_t length = previous.text == "." ? skip_digits(text, 0, is_digit) : number_length(text);
    // A name may begin with digits, as 1st does.
    if (length > 0 && word_length(text) <= length) return take(TokenKind::number, text, length);
  }
  if (is_word_char(first)) return take(TokenKind::word, text, word_length(text));
  return take(TokenKind::symbol, text, symbol_length(text));
}

std::string decode_byte_string(std::string_view digits, int base) {
  const size_t per_byte = base == 16 ? 2 : 8;
  std::string bytes;
  while (!digits.empty()) {
    const size_t count = (digits.size() - 1) % per_byte + 1;  // Only the first byte can be short.
    uint8_t byte = 0;
    std::from_chars(digits.data(), digits.data() + count, byte, base);
    bytes += static_cast<char>(byte);
    digits.remove_prefix(count);
  }
  return bytes;
}

// Appends what the escape after a backslash stands for, and returns its length.
size_t append_escape(std::string_view text, std::string& out) {
  static constexpr std::string_view kLetters = "abefnrtv0";
  static constexpr std::string_view kMeanings{"\a\b\x1B\f\n\r\t\v\0", kLetters.size()};
  const char c = text[0];
  if (c == 'x' && is_hex_digit(char_at(text, 1)) && is_hex_digit(char_at(text, 2))) {
    out += decode_byte_string(text.substr(1, 2), 16);
    return 3;
  }
  if (const size_t letter = kLetters.find(c); letter != std::string_view::npos) {
    out += kMeanings[letter];
  } else if (c != 'N') {
    // An unknown escape keeps its backslash, so that '\d' and '\%' reach a pattern as written.
    const bool known = std::string_view("\\'\"`/=").find(c) != std::string_view::npos || static_cast<uint8_t>(c) < ' ';
    if (!known) out += '\\';
    out += c;
  }
  return 1;
}

}  // namespace

Token next_token(std::string_view text, size_t offset, const Token& previous) {
  text.remove_prefix(offset);
  while (!text.empty()) {
    const size_t blank = std::max(space_length(text), comment_length(text));
    if (blank == kUnclosed) return {TokenKind::unclosed, text};
    if (blank == 0) return read_token(text, previous);
    text.remove_prefix(blank);
  }
  return {TokenKind::end, text};
}

std::string unquote(const Token& token) {
  const std::string_view text = token.text;
  switch (text[0]) {
    case '$': {
      const size_t tag = text.find('$', 1) + 1;
      return std::string(text.substr(tag, text.size() - 2 * tag));
    }
    case 'x':
    case 'X': return decode_byte_string(text.substr(2, text.size() - 3), 16);
    case 'b':
    case 'B': return decode_byte_string(text.substr(2, text.size() - 3), 2);
    default: return unescape(text.substr(1, text.size() - 2), text[0]);
  }
}

std::string unescape(std::string_view text, char quote) {
  std::string out;
  out.reserve(text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) {
      at += append_escape(text.substr(at + 1), out);
      continue;
    }
    out += text[at];
    if (quote != '\0' && text[at] == quote) ++at;
  }
  return out;
}

}  // namespace varve::sql
