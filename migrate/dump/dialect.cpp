#include "migrate/dump/dialect.h"

#include "core/text/escape.h"
#include "core/text/parse_number.h"

namespace varve::dump {

std::vector<Option> dialect_options() {
  return {{"escape-backslash", 0, "BOOL", "With false, quotes are doubled and nothing is escaped. Default: true."},
          {"no-header", 0, "", "CSV files have no line of names."},
          {"csv-separator", 0, "TEXT", "Between fields. Default: a comma."},
          {"csv-delimiter", 0, "CHARACTER", "Around text. May be empty. Default: a double quote."},
          {"csv-line-terminator", 0, "TEXT", "Default: \\r\\n."},
          {"csv-null-value", 0, "TEXT", "Default: \\N."}};
}

Dialect read_dialect(const Arguments& arguments) {
  const auto unescaped = [&](const char* option, const std::string& otherwise) {
    std::string text;
    append_unescaped(arguments.text(option).value_or(otherwise), text);
    return text;
  };
  const std::optional<bool> escapes = parse_bool(arguments.text("escape-backslash").value_or("true"));
  if (!escapes) throw UsageError("--escape-backslash takes true or false");
  Dialect dialect{.has_backslash_escapes = *escapes, .has_header = !arguments.has("no-header")};
  dialect.separator = unescaped("csv-separator", dialect.separator);
  dialect.line_end = unescaped("csv-line-terminator", dialect.line_end);
  dialect.quote = arguments.text("csv-delimiter").value_or(dialect.quote);
  dialect.null_text = arguments.text("csv-null-value").value_or(dialect.null_text);
  if (dialect.separator.empty() || dialect.line_end.empty() || dialect.quote.size() > 1) {
    throw UsageError("--csv-separator and --csv-line-terminator cannot be empty, and --csv-delimiter is one byte");
  }
  if (dialect.separator[0] == dialect.line_end[0] || dialect.separator.substr(0, 1) == dialect.quote) {
    throw UsageError("--csv-separator must differ from --csv-delimiter and --csv-line-terminator");
  }
  return dialect;
}

}  // namespace varve::dump
