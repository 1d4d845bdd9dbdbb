#include "sql/parse/cursor.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/memory/budget.h"
#include "core/text/ascii.h"
#include "core/text/strings.h"

namespace varve::sql {
namespace {

// A level of the tree takes two: a call and its argument, or an operand and the brackets that the printer gives it.
constexpr size_t kMaxOpenSubtrees = 2 * kMaxSyntaxDepth + 2;
constexpr size_t kMaxRepeatedBytes = size_t{1} << 20;
constexpr size_t kMaxShownBytes = 40;

// A user may raise max_query_size until the tree, which is a hundred times its text, would end the server.
void require_room_for_tree(size_t tokens) {
  constexpr size_t kTokensPerCheck = 1 << 16;
  constexpr size_t kBytesPerToken = 256;
  if (tokens % kTokensPerCheck == 0) Reservation().resize(tokens * kBytesPerToken);
}

bool is_continuation_byte(char c) { return (c & 0xC0) == 0x80; }

std::string describe(const Token& token) {
  if (token.kind == TokenKind::end) return "the end of the query";
  if (token.kind == TokenKind::unclosed)
    return token.text[0] == '/' ? "a comment that is never closed" : "a quote that is never closed";
  if (token.kind == TokenKind::symbol && static_cast<uint8_t>(token.text[0]) >= 0x80)
    return "a character that is allowed only inside quotes";
  const std::string shown =
      std::string(token.text.substr(0, kMaxShownBytes)) + (token.text.size() > kMaxShownBytes ? "..." : "");
  return token.kind == TokenKind::string || token.kind == TokenKind::quoted_name ? shown : quote_string(shown);
}

std::string list_alternatives(std::span<const std::string_view> phrases, std::string_view last) {
  std::vector<std::string> items;
  for (const std::string_view phrase : phrases) {
    std::string item = ascii::is_upper(phrase[0]) ? std::string(phrase) : quote_string(phrase);
    if (std::find(items.begin(), items.end(), item) == items.end()) items.push_back(std::move(item));
  }
  if (!last.empty()) items.emplace_back(last);
  if (items.size() < 2) return join(items, "");
  return join(std::span(items).first(items.size() - 1), ", ") + " or " + items.back();
}

}  // namespace

Token Cursor::peek(size_t ahead) {
  while (ahead_.size() <= ahead) {
    last_lexed_ = next_token(text_, lexed_end_, last_lexed_);
    lexed_end_ = last_lexed_.text.end() - text_.begin();
    if (options_.max_query_size != 0 && lexed_end_ > options_.max_query_size) {
      throw Error(ErrorCode::SYNTAX_ERROR,
                  "Max query size exceeded: the query is longer than {} bytes. Raise the setting max_query_size.",
                  options_.max_query_size);
    }
    require_room_for_tree(++tokens_lexed_);
    ahead_.push_back(last_lexed_);
  }
  return ahead_[ahead];
}

Token Cursor::take() {
  const Token token = peek();
  ahead_.pop_front();
  taken_end_ = token.text.end() - text_.begin();
  tried_.clear();
  return token;
}

size_t Cursor::match(std::string_view phrase, size_t ahead) {
  for (size_t count = 1;; ++count) {
    // A string or a quoted name still has its quotes, so it equals no keyword.
    const std::string_view text = peek(ahead + count - 1).text;
    if (text.empty() || text.size() > phrase.size() || ascii::upper(text[0]) != ascii::upper(phrase[0])) return 0;
    if (!equals_ignoring_case(text, phrase.substr(0, text.size()))) return 0;
    if (text.size() == phrase.size()) return count;
    if (phrase[text.size()] != ' ') return 0;
    phrase.remove_prefix(text.size() + 1);
  }
}

bool Cursor::at_any(std::initializer_list<std::string_view> phrases, size_t ahead) {
  return std::any_of(phrases.begin(), phrases.end(), [&](std::string_view phrase) { return at(phrase, ahead); });
}

bool Cursor::at_name(size_t ahead) {
  if (at(TokenKind::word, ahead) || at(TokenKind::quoted_name, ahead)) return true;
  return at("{", ahead) && at(": Identifier }", ahead + 2);
}

bool Cursor::accept(std::string_view phrase) {
  const size_t count = match(phrase, 0);
  if (count == 0) tried_.push_back(phrase);
  for (size_t i = 0; i < count; ++i) take();
  return count > 0;
}

void Cursor::expect(std::string_view phrase) {
  if (!accept(phrase)) fail();
}

std::string Cursor::name(std::string_view what) {
  if (!at_name()) fail(what);
  if (at(TokenKind::word)) return std::string(take().text);
  std::string result;
  if (accept("{")) {
    result = parameter(std::string(take().text));
    expect(": Identifier }");
  } else {
    result = unquote(take());
  }
  if (result.empty()) reject("a name cannot be empty");
  return result;
}

std::string Cursor::string(std::string_view what) {
  if (!at(TokenKind::string)) fail(what);
  return unquote(take());
}

bool Cursor::is_open_parameter(const std::string& name) const {
  return keeps_open_parameters_ && !(options_.parameters && options_.parameters->contains(name));
}

const std::string& Cursor::parameter(const std::string& name) const {
  if (options_.parameters) {
    if (const auto found = options_.parameters->find(name); found != options_.parameters->end()) return found->second;
  }
  throw Error(ErrorCode::UNKNOWN_QUERY_PARAMETER,
              "Substitution {} is not set. Give its value as param_{}, or to a view as view({} = value).",
              backquote(name), name, name);
}

std::string Cursor::place(const Token& token) const {
  const std::string_view before(text_.begin(), token.text.begin());
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const size_t column = 1 + line.size() - std::count_if(line.begin(), line.end(), is_continuation_byte);
  return fmt::format("line {}, column {}", 1 + std::count(before.begin(), before.end(), '\n'), column);
}

void Cursor::fail(std::string_view expected) {
  reject(fmt::format("found {}, but expected {}", describe(peek()), list_alternatives(tried_, expected)));
}

void Cursor::reject(std::string_view reason) {
  throw Error(ErrorCode::SYNTAX_ERROR, "Syntax error at {}: {}.", place(peek()), reason);
}

void Cursor::refuse(std::string_view feature) {
  throw Error(ErrorCode::NOT_IMPLEMENTED, "{} is not implemented ({}).", feature, place(peek()));
}

void Cursor::refuse_any(std::initializer_list<std::string_view> phrases, std::string_view prefix) {
  for (const std::string_view phrase : phrases) {
    if (at(phrase)) refuse(fmt::format("{}{}", prefix, phrase));
  }
}

void Cursor::fail_too_deep() {
  throw Error(ErrorCode::TOO_DEEP_RECURSION,
              "The query is nested more than {} levels deep at {}, and max_parser_depth is fixed. Each operator of a "
              "chain such as a + b + c is a level; split the expression, or use IN or an array.",
              kMaxSyntaxDepth, place(peek()));
}

Cursor::Subtree::Subtree(Cursor& cursor) : cursor_(cursor), sibling_height_(std::exchange(cursor.height_, 0)) {
  if (++cursor_.open_subtrees_ > kMaxOpenSubtrees) cursor_.fail_too_deep();
}

Cursor::Subtree::~Subtree() {
  --cursor_.open_subtrees_;
  cursor_.height_ = std::max(cursor_.height_, sibling_height_);
}

void Cursor::add_level() {
  if (++height_ >= kMaxSyntaxDepth) fail_too_deep();
}

ast::ExpressionPtr Cursor::call(std::string_view name, ast::Expressions arguments) {
  add_level();
  return ast::make_call(std::string(name), std::move(arguments));
}

ast::ExpressionPtr Cursor::operation(std::string_view name, ast::Expressions arguments) {
  add_level();
  return ast::make_expression(
      {ast::Function{.name = std::string(name), .arguments = std::move(arguments), .is_operator = true}});
}

void Cursor::repeat_since(size_t expanded_begin) {
  repeated_bytes_ += expanded_offset() - expanded_begin;
  if (repeated_bytes_ <= taken_end_ + kMaxRepeatedBytes) return;
  throw Error(ErrorCode::TOO_BIG_AST, "The query grows too large at {}, where BETWEEN is applied to BETWEEN too often.",
              place(peek()));
}

}  // namespace varve::sql
