#include "client/statement_splitter.h"

#include <algorithm>

#include "core/text/strings.h"
#include "sql/parse/lexer.h"

namespace varve::client {
namespace {

using sql::Token;
using sql::TokenKind;

constexpr size_t kNotFound = std::string_view::npos;

bool is_word(const Token& token, std::string_view word) { return equals_ignoring_case(token.text, word); }

bool has_empty_line(std::string_view text) {
  return text.find("\n\n") != kNotFound || text.find("\n\r\n") != kNotFound;
}

}  // namespace

void StatementSplitter::add(std::string_view lines) {
  text_.erase(0, start_);
  scanned_ -= start_;
  rows_start_ -= start_;
  start_ = 0;
  text_ += lines;
}

bool StatementSplitter::is_inside_statement() const {
  return phase_ != Phase::blank || sql::next_token(text_, scanned_, {}).kind == TokenKind::unclosed;
}

std::optional<Statement> StatementSplitter::next() {
  while (phase_ != Phase::text_rows) {
    const Token token = sql::next_token(text_, scanned_, {});
    const size_t at = token.text.data() - text_.data();
    if (phase_ == Phase::json_rows && has_empty_line(between(scanned_, at))) return take(scanned_, at);
    if (token.kind == TokenKind::end || token.kind == TokenKind::unclosed) {
      if (is_finished_ && is_inside_statement()) return take(text_.size(), text_.size());
      return std::nullopt;
    }

    const bool is_vertical = between(at, at + 2) == "\\G";
    if (token.text != ";" && !is_vertical) {
      scanned_ = at + token.text.size();
      follow(token);
      continue;
    }
    const bool is_empty = phase_ == Phase::blank;
    Statement statement = take(at, at + (is_vertical ? 2 : 1));
    statement.is_vertical = is_vertical;
    if (!is_empty) return statement;
  }
  return take_text_rows();
}

void StatementSplitter::follow(const Token& token) {
  switch (phase_) {
    case Phase::blank: phase_ = is_word(token, "INSERT") ? Phase::insert_head : Phase::sql; break;
    case Phase::insert_head: follow_insert_head(token); break;
    case Phase::format_name: begin_rows(token.text); break;
    default: break;
  }
}

void StatementSplitter::follow_insert_head(const Token& token) {
  depth_ += token.text == "(";
  depth_ -= token.text == ")";
  const bool is_keyword = depth_ == 0 && !expects_name_;
  expects_name_ = token.text == "." || is_word(token, "INTO") || is_word(token, "TABLE");
  if (!is_keyword) return;
  if (is_word(token, "SELECT") || is_word(token, "WITH")) phase_ = Phase::sql;
  if (is_word(token, "FORMAT")) phase_ = Phase::format_name;
  if (is_word(token, "VALUES")) begin_rows("Values");
}

// Values and JSON quote their strings as SQL does, so a semicolon can end them.
void StatementSplitter::begin_rows(std::string_view format) {
  rows_start_ = scanned_;
  const size_t next = text_.find_first_not_of(" \t", scanned_);
  if (equals_ignoring_case(format, "Values") || (next != kNotFound && text_[next] == ';')) {
    phase_ = Phase::values;
  } else {
    phase_ = to_lower(format).find("json") != kNotFound ? Phase::json_rows : Phase::text_rows;
  }
}

std::optional<Statement> StatementSplitter::take_text_rows() {
  for (size_t end = text_.find('\n', scanned_); end != kNotFound && end + 1 < text_.size();) {
    scanned_ = end + 1;
    end = text_.find('\n', scanned_);
    std::string_view line = between(scanned_, end);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty() || line == ";") return take(scanned_, scanned_ + line.size());
  }
  if (is_finished_) return take(text_.size(), text_.size());
  return std::nullopt;
}

Statement StatementSplitter::take(size_t end, size_t next_start) {
  const auto line_at = [&](size_t offset) { return start_line_ + std::ranges::count(between(start_, offset), '\n'); };
  const size_t first_word = sql::next_token(text_, start_, {}).text.data() - text_.data();
  const size_t begin = std::min(text_.find_first_not_of(" \t\r\n", start_), end);
  const bool takes_rows = phase_ == Phase::values || phase_ == Phase::json_rows || phase_ == Phase::text_rows;
  Statement statement{.text = std::string(between(begin, end)),
                      .line = line_at(first_word),
                      .lacks_data = takes_rows && trim(between(rows_start_, end)).empty()};

  start_line_ = line_at(next_start);
  start_ = scanned_ = rows_start_ = next_start;
  phase_ = Phase::blank;
  depth_ = 0;
  expects_name_ = false;
  return statement;
}

std::string_view StatementSplitter::between(size_t begin, size_t end) const {
  return std::string_view(text_).substr(begin, end - begin);
}

}  // namespace varve::client
