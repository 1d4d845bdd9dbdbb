// sql/parse/cursor.h: the parser's place in the text, with its errors and its limits.
//
// The cursor never moves back, so parsing is linear. A *phrase* is keywords and symbols between single spaces, such
// as "ORDER BY" or "( )"; keywords match in any case.
#pragma once

#include <deque>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/ast/expression.h"
#include "sql/keywords.h"
#include "sql/parse/lexer.h"
#include "sql/parser.h"

namespace varve::sql {

class Cursor {
 public:
  Cursor(std::string_view text, const SyntaxOptions& options) : text_(text), options_(options) {}

  Token peek(size_t ahead = 0);
  Token take();
  bool at(TokenKind kind, size_t ahead = 0) { return peek(ahead).kind == kind; }
  bool at(std::string_view phrase, size_t ahead = 0) { return match(phrase, ahead) > 0; }
  bool at_any(std::initializer_list<std::string_view> phrases, size_t ahead = 0);
  bool at_name(size_t ahead = 0);

  // Takes the phrase if it is next. If not, an error at this token lists it among what was expected.
  bool accept(std::string_view phrase);
  void expect(std::string_view phrase);

  // The meaning of the first of `keywords` that is next.
  template <typename Meaning, size_t N>
  std::optional<Meaning> accept(const Keyword<Meaning> (&keywords)[N]) {
    for (const auto& keyword : keywords) {
      if (accept(keyword.phrase)) return keyword.meaning;
    }
    return std::nullopt;
  }
  template <typename Meaning, size_t N>
  Meaning expect(const Keyword<Meaning> (&keywords)[N]) {
    if (const auto meaning = accept(keywords)) return *meaning;
    fail();
  }

  // `what` describes it for an error: "a table name".
  std::string name(std::string_view what);
  std::string string(std::string_view what);

  // The value given for the query parameter `name`, still escaped.
  const std::string& parameter(const std::string& name) const;

  // From here on a parameter that has no value stays in the tree, as it does in the query of CREATE VIEW.
  void keep_open_parameters() { keeps_open_parameters_ = true; }
  bool is_open_parameter(const std::string& name) const;

  size_t offset() { return peek().text.data() - text_.data(); }  // Where the next token begins.
  size_t taken_end() const { return taken_end_; }                // Where the last one taken ends; reads nothing more.
  std::string_view text() const { return text_; }

  [[noreturn]] void fail(std::string_view expected = {});
  [[noreturn]] void reject(std::string_view reason);
  [[noreturn]] void refuse(std::string_view feature);  // Valid in ClickHouse, and not implemented.
  void refuse_any(std::initializer_list<std::string_view> phrases, std::string_view prefix = {});

  // Every rule that can reach itself holds a Subtree while it runs, and calls add_level() for each node that it puts
  // above what it has read. That bounds both the parser's stack and the height of the tree.
  class Subtree {
   public:
    explicit Subtree(Cursor& cursor);
    ~Subtree();
    Subtree(const Subtree&) = delete;
    Subtree& operator=(const Subtree&) = delete;

   private:
    Cursor& cursor_;
    size_t sibling_height_;
  };
  void add_level();
  ast::ExpressionPtr call(std::string_view name, ast::Expressions arguments);  // Adds a level.
  ast::ExpressionPtr operation(std::string_view name, ast::Expressions arguments);

  // BETWEEN uses its operand twice, so a chain of them doubles the tree at each step. These bound that.
  size_t expanded_offset() const { return taken_end_ + repeated_bytes_; }
  void repeat_since(size_t expanded_begin);

 private:
  size_t match(std::string_view phrase, size_t ahead);  // Its number of tokens, or 0.
  std::string place(const Token& token) const;
  [[noreturn]] void fail_too_deep();

  std::string_view text_;
  SyntaxOptions options_;
  std::deque<Token> ahead_;
  Token last_lexed_;
  size_t lexed_end_ = 0;
  size_t tokens_lexed_ = 0;
  size_t taken_end_ = 0;
  std::vector<std::string_view> tried_;  // What accept() was asked for since the last token was taken.
  size_t open_subtrees_ = 0;
  size_t height_ = 0;  // Of the tallest tree read so far within the innermost Subtree.
  size_t repeated_bytes_ = 0;
  bool keeps_open_parameters_ = false;
};

}  // namespace varve::sql
