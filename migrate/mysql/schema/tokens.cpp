#include "migrate/mysql/schema/tokens.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/text/ascii.h"
#include "core/text/parse_number.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"

namespace varve::mysql {
namespace {

bool is_word_byte(char byte) {
  return ascii::is_alphanumeric(byte) || byte == '_' || byte == '$' || (byte & 0x80) != 0;
}

template <typename Predicate>
size_t run_end(std::string_view text, size_t from, Predicate belongs) {
  return std::find_if_not(text.begin() + from, text.end(), belongs) - text.begin();
}

void append_escaped(char letter, std::string& out) {
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::string_view kMeanings("\0\b\n\r\t\x1a", kLetters.size());
  if (letter == '%' || letter == '_') out += '\\';
  const size_t known = kLetters.find(letter);
  out += known == std::string_view::npos ? letter : kMeanings[known];
}

}  // namespace

Tokens::Tokens(std::string_view sql, bool has_backslash_escapes)
    : rest_(sql), has_backslash_escapes_(has_backslash_escapes), next_(read()) {}

Token Tokens::take() { return std::exchange(next_, read()); }

bool Tokens::is_next(std::string_view word) const {
  return (next_.kind == Token::Kind::word || next_.kind == Token::Kind::symbol) &&
         equals_ignoring_case(next_.text, word);
}

bool Tokens::at(std::string_view phrase) const {
  const size_t space = phrase.find(' ');
  if (!is_next(phrase.substr(0, space))) return false;
  if (space == std::string_view::npos) return true;
  Tokens ahead = *this;
  ahead.take();
  return ahead.at(phrase.substr(space + 1));
}

bool Tokens::at_any(std::initializer_list<std::string_view> phrases) const {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return at(phrase); });
}

bool Tokens::accept(std::string_view phrase) {
  if (!at(phrase)) return false;
  for (auto words = std::ranges::count(phrase, ' ') + 1; words > 0; --words) take();
  return true;
}

bool Tokens::accept_any(std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return accept(phrase); });
}

void Tokens::expect(std::string_view phrase) {
  if (!accept(phrase)) fail(phrase);
}

std::string Tokens::name() {
  if (!next_.is_name()) fail("a name");
  return take().text;
}

std::string Tokens::string() {
  if (next_.kind == Token::Kind::word && next_.text.starts_with('_')) take();
  if (!next_.is_string()) fail("a string");
  return take().text;
}

uint64_t Tokens::number() {
  uint64_t value = 0;
  if (next_.kind != Token::Kind::number || !parse_digits(next_.text, value)) fail("a whole number");
  take();
  return value;
}

void Tokens::skip() {
  size_t depth = 0;
  do {
    if (next_.kind == Token::Kind::end) fail("more");
    if (at("(")) ++depth;
    if (at(")") && depth > 0) --depth;
    take();
  } while (depth > 0);
}

void Tokens::skip_item() {
  while (!at_item_end()) skip();
}

void Tokens::fail(std::string_view expected) const {
  const std::string found = next_.kind == Token::Kind::end ? "its end"
                            : next_.is_string()            ? "a string"
                                                           : quote_excerpt(next_.text);
  throw Error(ErrorCode::MYSQL_SYNTAX_ERROR, "A MySQL statement has {} where Varve expects {}.", found, expected);
}

void Tokens::skip_blanks() {
  const auto skip_past = [&](std::string_view end, size_t from) {
    rest_.remove_prefix(std::min(rest_.find(end, from), rest_.size() - end.size()) + end.size());
  };
  while (!rest_.empty()) {
    if (ascii::is_space(rest_[0])) {
      rest_.remove_prefix(1);
    } else if (rest_[0] == '#' || (rest_.starts_with("--") && (rest_.size() == 2 || ascii::is_space(rest_[2])))) {
      skip_past("\n", 0);
    } else if (rest_.starts_with("/*!") || rest_.starts_with("/*M!")) {
      rest_.remove_prefix(run_end(rest_, rest_.find('!') + 1, ascii::is_digit));
      is_in_comment_ = true;
    } else if (rest_.starts_with("/*")) {
      skip_past("*/", 2);
    } else if (is_in_comment_ && rest_.starts_with("*/")) {
      rest_.remove_prefix(2);
      is_in_comment_ = false;
    } else {
      return;
    }
  }
}

Token Tokens::read() {
  skip_blanks();
  if (rest_.empty()) return {};
  if (rest_[0] == '`') return read_quoted(Token::Kind::name);
  if (rest_[0] == '\'') return read_quoted(Token::Kind::string);
  if (rest_[0] == '"') return read_quoted(Token::Kind::double_quoted);
  if (is_word_byte(rest_[0])) return read_word_or_number();
  Token symbol{Token::Kind::symbol, std::string(1, rest_[0])};
  rest_.remove_prefix(1);
  return symbol;
}

Token Tokens::read_quoted(Token::Kind kind) {
  Token token{kind};
  const char quote = rest_[0];
  for (size_t i = 1; i < rest_.size(); ++i) {
    const bool has_next = i + 1 < rest_.size();
    if (rest_[i] == '\\' && has_next && has_backslash_escapes_ && kind != Token::Kind::name) {
      append_escaped(rest_[++i], token.text);
    } else if (rest_[i] != quote) {
      token.text += rest_[i];
    } else if (has_next && rest_[i + 1] == quote) {
      token.text += rest_[++i];
    } else {
      rest_.remove_prefix(i + 1);
      return token;
    }
  }
  throw Error(ErrorCode::MYSQL_SYNTAX_ERROR, "A MySQL statement ends inside quotes.");
}

// A name may begin with digits, so 1e5 and 0x1f come out as words.
Token Tokens::read_word_or_number() {
  size_t end = run_end(rest_, 0, is_word_byte);
  const bool is_number = end == run_end(rest_, 0, ascii::is_digit);
  if (is_number && rest_.substr(end).starts_with('.')) end = run_end(rest_, end + 1, is_word_byte);
  Token token{is_number ? Token::Kind::number : Token::Kind::word, std::string(rest_.substr(0, end))};
  rest_.remove_prefix(end);
  return token;
}

}  // namespace varve::mysql
