// migrate/mysql/schema/tokens.h: MySQL's statements as tokens, read one at a time.
//
// Comments are passed over, except that the text inside /*! ... */ and /*M! ... */ counts. Errors are
// MYSQL_SYNTAX_ERROR, and quote no string, since a statement in the binlog may hold a password.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace varve::mysql {

struct Token {
  // Text in double quotes is a name or a string, depending on sql_mode and on the place.
  enum class Kind { end, word, number, name, string, double_quoted, symbol };
  Kind kind = Kind::end;
  std::string text;  // Without quotes and escapes.

  bool is_name() const { return kind == Kind::word || kind == Kind::name || kind == Kind::double_quoted; }
  bool is_string() const { return kind == Kind::string || kind == Kind::double_quoted; }
};

// A copy reads on by itself, which is how to look ahead.
class Tokens {
 public:
  explicit Tokens(std::string_view sql, bool has_backslash_escapes = true);

  const Token& peek() const { return next_; }
  Token take();
  bool at_end() const { return next_.kind == Token::Kind::end || at(";"); }

  // A phrase is words or symbols with spaces between them, and matches in any letter case.
  bool at(std::string_view phrase) const;
  bool at_any(std::initializer_list<std::string_view> phrases) const;
  bool accept(std::string_view phrase);
  bool accept_any(std::initializer_list<std::string_view> phrases);
  void expect(std::string_view phrase);

  std::string name();
  std::string string();  // With any _charset before it.
  uint64_t number();

  // An item of a list ends at a comma, at a closing bracket or with the statement.
  bool at_item_end() const { return at_end() || at(",") || at(")"); }
  void skip();  // One token, or a bracket with all that it holds.
  void skip_item();

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  bool is_next(std::string_view word) const;
  void skip_blanks();
  Token read();
  Token read_quoted(Token::Kind kind);
  Token read_word_or_number();

  std::string_view rest_;
  bool has_backslash_escapes_;
  bool is_in_comment_ = false;
  Token next_;
};

}  // namespace varve::mysql
