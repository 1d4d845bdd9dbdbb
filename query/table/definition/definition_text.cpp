// A definition as text: lines of "label: value", and then a CREATE statement.
//
//   format version: 1
//   schema version: 2
//   layout version: 0
//   time zone: UTC
//   next column id: 4
//   column: 0
//   column: 2 was 07000000
//   column: 3 computed as a * 2
//   CREATE TABLE _ (`a` UInt8, `b` UInt32 DEFAULT 7, `c` UInt16 DEFAULT a * 2) ENGINE = Log
//
// A column's line has its id and, if ALTER added it, what it holds in older rows. The columns may be followed by
// "listed view: LISTING NAME" for each listed view, and in such a view's own definition by "listing: LISTING".
// Last, a followed table has "followed: 1". Only such a table needs format version 2.
#include <boost/algorithm/hex.hpp>
#include <charconv>

#include "core/vector/binary.h"
#include "query/table/definition/column_rules.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve {
namespace {

constexpr uint64_t kDefinitionFormatVersion = 1;
constexpr uint64_t kFollowedFormatVersion = 2;
constexpr std::string_view kValueMark = " was ";
constexpr std::string_view kExpressionMark = " computed as ";

class LineReader {
 public:
  explicit LineReader(std::string_view text) : rest_(text) {}

  bool next_is(std::string_view label) const { return rest_.starts_with(label); }
  std::string_view rest() const { return rest_; }

  std::string_view text(std::string_view label) {
    const size_t end = rest_.find('\n');
    if (!next_is(label) || end == std::string_view::npos) {
      throw Error(ErrorCode::CORRUPTED_DATA, "A stored table definition lacks its line '{}'.", label);
    }
    const std::string_view value = rest_.substr(label.size(), end - label.size());
    rest_.remove_prefix(end + 1);
    return value;
  }

  uint64_t number(std::string_view label) {
    const std::string_view digits = text(label);
    uint64_t value = 0;
    std::from_chars(digits.begin(), digits.end(), value);
    return value;
  }

 private:
  std::string_view rest_;
};

std::string column_line(const TableColumn& column) {
  if (column.absent_expression) {
    return fmt::format("{}{}{}", column.id, kExpressionMark, to_sql(*column.absent_expression));
  }
  if (!column.absent_value) return std::to_string(column.id);
  std::string bytes;
  ByteWriter out(bytes);
  write_binary(column.type, *column.absent_value, out);
  return fmt::format("{}{}{}", column.id, kValueMark, boost::algorithm::hex(bytes));
}

void read_column_line(std::string_view line, TableColumn& column) {
  const std::string_view rest(std::from_chars(line.begin(), line.end(), column.id).ptr, line.end());
  if (rest.starts_with(kExpressionMark)) {
    column.absent_expression = parse_expression(rest.substr(kExpressionMark.size()));
  } else if (rest.starts_with(kValueMark)) {
    const std::string bytes = boost::algorithm::unhex(std::string(rest.substr(kValueMark.size())));
    ByteReader in(bytes);
    column.absent_value = read_binary(in, column.type);
  }
}

}  // namespace

std::string definition_to_text(const TableDefinition& definition) {
  std::string text =
      fmt::format("format version: {}\nschema version: {}\nlayout version: {}\ntime zone: {}\nnext column id: {}\n",
                  definition.is_followed ? kFollowedFormatVersion : kDefinitionFormatVersion, definition.version,
                  definition.layout_version, definition.time_zone, definition.next_column_id);
  for (const TableColumn& column : definition.columns) text += fmt::format("column: {}\n", column_line(column));
  for (const auto& [listing, name] : definition.listed_views)
    text += fmt::format("listed view: {} {}\n", listing, name);
  if (!definition.listing.empty()) text += fmt::format("listing: {}\n", definition.listing);
  if (definition.is_followed) text += "followed: 1\n";
  return text + to_sql(to_create(definition, {.table = "_"}));
}

TableDefinition definition_from_text(std::string_view text) {
  LineReader lines(text);
  const uint64_t format = lines.number("format version: ");
  if (format != kDefinitionFormatVersion && format != kFollowedFormatVersion) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "A newer release of Varve wrote the table's definition. Run that release.");
  }
  TableDefinition definition;
  definition.version = lines.number("schema version: ");
  definition.layout_version = lines.number("layout version: ");
  definition.time_zone = lines.text("time zone: ");
  definition.next_column_id = lines.number("next column id: ");
  std::vector<std::string_view> column_lines;
  while (lines.next_is("column: ")) column_lines.push_back(lines.text("column: "));
  while (lines.next_is("listed view: ")) {
    const std::string line(lines.text("listed view: "));
    definition.listed_views.push_back({line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1)});
  }
  if (lines.next_is("listing: ")) definition.listing = lines.text("listing: ");
  definition.is_followed = lines.next_is("followed: ") && lines.number("followed: ") == 1;

  const ast::Statement statement = parse_statement(lines.rest());
  const auto* create = statement.as<ast::CreateTable>();
  if (!create || create->columns.size() != column_lines.size()) {
    throw Error(ErrorCode::CORRUPTED_DATA, "A stored table definition has no CREATE that matches its columns.");
  }
  definition.engine = create->engine;
  definition.constraints = create->constraints;
  if (create->as_select) define_view(*create, definition);
  definition.comment = create->comment;
  definition.indexes = create->indexes;
  for (size_t i = 0; i < column_lines.size(); ++i) {
    definition.columns.push_back(declare_column(create->columns[i]));
    read_column_line(column_lines[i], definition.columns.back());
  }
  return definition;
}

}  // namespace varve
