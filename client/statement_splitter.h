// client/statement_splitter.h: cuts a script, or what a user types, into statements, as its lines arrive.
//
// A statement ends at ; or \G outside quotes and comments, or with the text. The rows that follow INSERT ... FORMAT are
// not SQL, and end at an empty line. Nothing is parsed, so a mistake is the server's to report.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace varve::sql {
struct Token;
}

namespace varve::client {

struct Statement {
  std::string text;          // Without its end mark.
  size_t line = 0;           // Of its first word, from 1.
  bool is_vertical = false;  // It ends with \G.
  bool lacks_data = false;   // An INSERT whose rows must come from elsewhere.
};

class StatementSplitter {
 public:
  // Whole lines, except that the last of all may lack its line end.
  void add(std::string_view lines);
  void finish() { is_finished_ = true; }

  std::optional<Statement> next();

  // Requires that next() gave nothing.
  bool is_inside_statement() const;

 private:
  enum class Phase { blank, sql, insert_head, format_name, values, json_rows, text_rows };

  void follow(const sql::Token& token);
  void follow_insert_head(const sql::Token& token);
  void begin_rows(std::string_view format);
  std::optional<Statement> take_text_rows();
  Statement take(size_t end, size_t next_start);
  std::string_view between(size_t begin, size_t end) const;

  std::string text_;
  bool is_finished_ = false;
  size_t start_ = 0;  // Of the statement in text_. This and the next two are offsets.
  size_t scanned_ = 0;
  size_t rows_start_ = 0;
  size_t start_line_ = 1;
  Phase phase_ = Phase::blank;
  size_t depth_ = 0;           // Of brackets, in an INSERT's head.
  bool expects_name_ = false;  // A table may be called format or values.
};

}  // namespace varve::client
