// Dumpling's CSV. Where the dialect's line end is LF or CRLF, the other one counts too.
#include <algorithm>
#include <utility>

#include "migrate/dump/row_parser.h"

namespace varve::dump {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

class CsvParser final : public RowParser {
 public:
  CsvParser(InputStream& input, const Dialect& dialect)
      : RowParser(input, dialect), awaits_header_(dialect.has_header), line_ends_{dialect.line_end} {
    if (dialect.line_end == "\n" || dialect.line_end == "\r\n") line_ends_ = {"\r\n", "\n"};
  }

 private:
  Step step() override {
    if (awaits_header_) accept(kByteOrderMark);
    do {
      if (at_ == end_) return Step::needs_more;
      const bool is_quoted = !dialect_.quote.empty() && *at_ == dialect_.quote[0];
      if (!(is_quoted ? read_quoted_field() : read_bare_field())) return Step::needs_more;
    } while (accept(dialect_.separator));
    if (!std::ranges::any_of(line_ends_, [&](const std::string& end) { return accept(end); })) {
      if (rest().size() < std::max(dialect_.separator.size(), line_ends_[0].size())) return Step::needs_more;
      fail("a separator or the end of the line");
    }
    if (!std::exchange(awaits_header_, false)) return Step::row;
    for (const mysql::Field& name : fields_) preamble_.columns.emplace_back(name.value_or(dialect_.null_text));
    ++preamble_.revision;
    return Step::no_row;
  }

  bool may_end() const override { return at_ == end_; }

  bool read_quoted_field() {
    const char* start = at_;
    const std::optional<std::string_view> text = read_quoted();
    if (!text) return false;
    // No text is spelt so, since its backslash would be escaped.
    const bool is_null = dialect_.has_backslash_escapes && std::string_view(start + 1, at_ - 1) == "\\N";
    is_null ? add_field(std::nullopt) : add_field(*text);
    return true;
  }

  bool read_bare_field() {
    const char* start = at_;
    const char* decoded = decoded_end_;
    while (end_ != at_ && !at_field_end()) {
      const bool is_escape = *at_ == '\\' && dialect_.has_backslash_escapes;
      if (is_escape && ++at_ == end_) return false;
      *decoded_end_++ = is_escape ? unescaped(*at_) : *at_;
      ++at_;
    }
    if (at_ == end_) return false;
    const bool is_null = std::string_view(start, at_) == dialect_.null_text;
    is_null ? add_field(std::nullopt) : add_field(std::string_view(decoded, decoded_end_ - decoded));
    return true;
  }

  bool at_field_end() const {
    const auto is_next = [&](const std::string& text) { return *at_ == text[0] && rest().starts_with(text); };
    return is_next(dialect_.separator) || std::ranges::any_of(line_ends_, is_next);
  }

  bool awaits_header_;
  std::vector<std::string> line_ends_;  // The longest first.
};

}  // namespace

std::unique_ptr<RowParser> make_csv_parser(InputStream& input, const Dialect& dialect) {
  return std::make_unique<CsvParser>(input, dialect);
}

}  // namespace varve::dump
