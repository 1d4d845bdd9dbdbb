// Files of INSERT statements. The head of each statement goes to the tokenizer, and its rows are read here.
#include <algorithm>

#include "core/text/ascii.h"
#include "core/text/strings.h"
#include "migrate/dump/row_parser.h"
#include "migrate/mysql/schema/tokens.h"

namespace varve::dump {
namespace {

bool is_word_byte(char byte) { return ascii::is_alphanumeric(byte) || byte == '_'; }
bool is_number_byte(char byte) { return ascii::is_digit(byte) || byte == '.' || byte == '-' || byte == '+'; }
bool is_quote(char byte) { return byte == '\'' || byte == '"'; }

// Each function that returns a bool returns false if the text ends too early.
class SqlParser final : public RowParser {
 public:
  SqlParser(InputStream& input, const Dialect& dialect) : RowParser(input, dialect) {}

 private:
  Step step() override {
    if (is_in_rows_) return read_row() ? Step::row : Step::needs_more;
    return read_head() ? Step::no_row : Step::needs_more;
  }

  bool may_end() const override { return !is_in_rows_ && trim(rest()).empty(); }

  bool skip_blanks() {
    while (at_ != end_ && ascii::is_space(*at_)) ++at_;
    return at_ != end_;
  }

  bool skip_past(std::string_view text) {
    const size_t found = rest().find(text);
    if (found != std::string_view::npos) at_ += found + text.size();
    return found != std::string_view::npos;
  }

  bool expect(std::string_view symbol) {
    if (!skip_blanks()) return false;
    if (!accept(symbol)) fail(quote_string(symbol));
    return true;
  }

  std::string_view take_word() {
    const char* start = at_;
    at_ = std::find_if(at_, end_, [](char byte) { return !is_number_byte(byte) && !is_word_byte(byte); });
    return {start, at_};
  }

  // A comment, a statement without rows, or an INSERT up to its first row.
  bool read_head() {
    if (!skip_blanks()) return false;
    if (accept("--") || accept("#")) return skip_past("\n");
    const char* start = at_;
    const bool is_comment = rest().starts_with("/*") && !rest().starts_with("/*!");
    while (at_ != end_) {
      bool ends = false;
      if (accept("/*")) {
        if (!skip_past("*/")) return false;
        ends = is_comment;
      } else if (*at_ == '`' || is_quote(*at_)) {
        if (!skip_past({at_++, 1})) return false;
      } else if (is_word_byte(*at_)) {
        ends = equals_ignoring_case(take_word(), "VALUES") && at_ != end_;
      } else {
        ends = *at_++ == ';';
      }
      if (!ends) continue;
      interpret({start, at_});
      return true;
    }
    return false;
  }

  void interpret(std::string_view head) {
    mysql::Tokens in(head);
    if (in.at_end() || in.at_any({"LOCK TABLES", "UNLOCK TABLES", "BEGIN", "START TRANSACTION", "COMMIT"})) return;
    if (in.accept("SET NAMES")) {
      preamble_.charset = to_lower(in.take().text);
    } else if (in.accept("SET TIME_ZONE =")) {
      preamble_.time_zone = in.take().text;
    } else if (in.accept("SET SQL_MODE =")) {
      if (in.take().text.find("NO_BACKSLASH_ESCAPES") != std::string::npos) dialect_.has_backslash_escapes = false;
    } else if (in.accept_any({"INSERT INTO", "INSERT IGNORE INTO", "REPLACE INTO"})) {
      interpret_insert(in);
    } else if (!in.at("SET")) {
      at_ = head.data();
      fail("INSERT or SET");
    }
  }

  void interpret_insert(mysql::Tokens& in) {
    in.name();
    if (in.accept(".")) in.name();
    std::vector<std::string> columns;
    if (in.accept("(")) {
      do {
        columns.push_back(in.name());
      } while (in.accept(","));
      in.expect(")");
    }
    in.expect("VALUES");
    if (columns != preamble_.columns) ++preamble_.revision;
    preamble_.columns = std::move(columns);
    is_in_rows_ = true;
  }

  bool read_row() {
    if (!expect("(")) return false;
    do {
      if (!skip_blanks() || !read_value() || !skip_blanks()) return false;
    } while (accept(","));
    if (!expect(")") || !skip_blanks()) return false;
    if (accept(",")) return true;
    is_in_rows_ = false;
    return expect(";");
  }

  bool read_value() {
    if (is_quote(*at_)) return read_string();
    const std::string_view word = take_word();
    if (at_ == end_) return false;
    if (word.starts_with("0x")) {
      add_hex(word.substr(2));
    } else if (!word.empty() && is_number_byte(word[0])) {
      add_field(word);
    } else if (equals_ignoring_case(word, "NULL")) {
      add_field(std::nullopt);
    } else if (equals_ignoring_case(word, "x") && accept("'")) {
      const char* digits = at_;
      if (!skip_past("'")) return false;
      add_hex({digits, at_ - 1});
    } else if (equals_ignoring_case(word, "_binary")) {
      return read_string();
    } else if (equals_ignoring_case(word, "CONVERT")) {
      return expect("(") && read_string() && skip_past(")");
    } else {
      at_ = word.data();
      fail("a value");
    }
    return true;
  }

  bool read_string() {
    if (!skip_blanks()) return false;
    if (!is_quote(*at_)) fail("a string");
    const std::optional<std::string_view> text = read_quoted();
    if (text) add_field(*text);
    return text.has_value();
  }

  void add_hex(std::string_view digits) {
    const char* decoded = decoded_end_;
    for (; !digits.empty(); digits.remove_prefix(2)) {
      const int byte = ascii::hex_byte(digits);
      if (byte < 0) {
        at_ = digits.data();
        fail("two hexadecimal digits");
      }
      *decoded_end_++ = static_cast<char>(byte);
    }
    add_field(std::string_view(decoded, decoded_end_ - decoded));
  }

  bool is_in_rows_ = false;
};

}  // namespace

std::unique_ptr<RowParser> make_sql_parser(InputStream& input, const Dialect& dialect) {
  return std::make_unique<SqlParser>(input, dialect);
}

}  // namespace varve::dump
