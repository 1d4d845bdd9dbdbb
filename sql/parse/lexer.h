// sql/parse/lexer.h: SQL text to tokens, one at a time, so that what follows a statement is never read.
#pragma once

#include <string>
#include <string_view>

namespace varve::sql {

enum class TokenKind {
  word,  // A keyword or a bare name; only the grammar can tell which.
  quoted_name,
  string,
  number,
  symbol,
  unclosed,  // A string, quoted name or comment that runs to the end of the text.
  end,
};

struct Token {
  TokenKind kind = TokenKind::end;
  std::string_view text;  // As written, with any quotes.
};

// The first token at or after `offset`. The `previous` one tells the dot of t.1 from that of .1.
Token next_token(std::string_view text, size_t offset, const Token& previous);

// The bytes that a string or a quoted name stands for.
std::string unquote(const Token& token);

}  // namespace varve::sql
