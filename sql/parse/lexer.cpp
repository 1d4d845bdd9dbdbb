#include "sql/parse/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/text/ascii.h"
#include "core/text/escape.h"

namespace varve::sql {
namespace {

constexpr size_t kUnclosed = std::string_view::npos;

using ascii::is_digit;

bool is_hex_digit(char c) { return ascii::hex_value(c) >= 0; }
bool is_word_char(char c) { return ascii::is_alphanumeric(c) || c == '_' || c == '$'; }
bool is_binary_digit(char c) { return c == '0' || c == '1'; }
char char_at(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

// Each function named *_length measures what `text` starts with, and gives 0 if that is something else.

size_t space_length(std::string_view text) {
  if (ascii::is_space(text[0])) return 1;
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

// Text in the curved quotes of word processors, which has no escapes.
size_t curved_length(std::string_view text, std::string_view closing) {
  const size_t close = text.find(closing);
  return close == std::string_view::npos ? kUnclosed : close + closing.size();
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
  const char base = ascii::lower(text[0]);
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
  const char base = text[0] == '0' ? ascii::lower(char_at(text, 1)) : '\0';
  if (base == 'b' && is_binary_digit(char_at(text, 2))) return skip_digits(text, 2, is_binary_digit);
  const bool hex = base == 'x' && is_hex_digit(char_at(text, 2));
  const auto digit = hex ? is_hex_digit : is_digit;
  size_t at = skip_digits(text, hex ? 2 : 0, digit);
  if (char_at(text, at) == '.') at = skip_digits(text, at + 1, digit);
  if (ascii::lower(char_at(text, at)) != (hex ? 'p' : 'e')) return at;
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
  if (first == '\'') return take(TokenKind::string, text, quoted_size(text));
  if (first == '`' || first == '"') return take(TokenKind::quoted_name, text, quoted_size(text));
  if (text.starts_with("‘")) return take(TokenKind::string, text, curved_length(text, "’"));
  if (text.starts_with("“")) return take(TokenKind::quoted_name, text, curved_length(text, "”"));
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
    std::from_chars(digits.begin(), digits.begin() + count, byte, base);
    bytes += static_cast<char>(byte);
    digits.remove_prefix(count);
  }
  return bytes;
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
    case "‘"[0]: return std::string(text.substr(3, text.size() - 6));
    case 'x':
    case 'X': return decode_byte_string(text.substr(2, text.size() - 3), 16);
    case 'b':
    case 'B': return decode_byte_string(text.substr(2, text.size() - 3), 2);
    default: {
      std::string bytes;
      append_unescaped(text.substr(1, text.size() - 2), bytes, text[0]);
      return bytes;
    }
  }
}

}  // namespace varve::sql
