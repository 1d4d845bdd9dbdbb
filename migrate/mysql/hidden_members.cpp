#include "migrate/mysql/hidden_members.h"

#include <mariadb/mysqld_error.h>

#include <algorithm>
#include <bit>

#include "core/text/strings.h"
#include "migrate/mysql/charset.h"

namespace varve::mysql {
namespace {

constexpr std::string_view kWiderCharsets[] = {"utf8mb4", "utf16", "utf16le", "utf32", "gb18030", "binary"};

// One row with a value that has the member, as text and as a number; or none.
TextRows find_value(Connection& connection, const std::string& table, const Column& column, size_t member) {
  const bool is_set = column.type.kind == Kind::set;
  const uint64_t number = is_set ? uint64_t{1} << member : member + 1;
  const std::string name = quote_name(column.name);
  try {
    if (!connection.is_mariadb()) {
      return connection.rows(fmt::format("SELECT {0}, CAST({0} AS UNSIGNED) FROM {1} WHERE {0} {2} {3} LIMIT 1", name,
                                         table, is_set ? '&' : '=', number));
    }
    connection.execute(fmt::format("BEGIN NOT ATOMIC DECLARE v TYPE OF {}.{} DEFAULT {}; SET @member = CONCAT(v); END",
                                   table, name, number));
    return connection.rows(fmt::format("SELECT @member, {}", number));
  } catch (const ServerError& error) {
    if (error.number() != ER_NO_SUCH_TABLE && error.number() != ER_BAD_FIELD_ERROR &&
        error.number() != ER_BAD_DB_ERROR) {
      throw;
    }
    return {};  // The binlog has the DDL that took it away.
  }
}

std::optional<std::string> read_member(Connection& connection, const std::string& table, const Column& column,
                                       size_t member) {
  const TextRows rows = find_value(connection, table, column, member);
  if (rows.empty()) return std::nullopt;
  std::string text(Charset(column.type.charset).to_utf8(rows[0].at(0)));
  if (column.type.kind != Kind::set) return text;
  const std::vector<std::string_view> names = split(text, ',');
  const size_t before = std::popcount(std::stoull(rows[0].at(1)) & ((uint64_t{1} << member) - 1));
  return before < names.size() ? std::optional(std::string(names[before])) : std::nullopt;
}

}  // namespace

std::optional<std::string> reveal_members(Connection& connection, std::string_view database, std::string_view name,
                                          Table& table) {
  std::optional<std::string> in_doubt;
  for (Column& column : table.columns) {
    if (std::ranges::count(kWiderCharsets, column.type.charset) == 0) continue;
    for (size_t i = 0; i < column.type.members.size(); ++i) {
      if (column.type.members[i].find('?') == std::string::npos) continue;
      if (std::optional<std::string> member = read_member(connection, quote_name(database, name), column, i)) {
        column.type.members[i] = std::move(*member);
      } else if (column.type.kind == Kind::enumeration) {
        in_doubt = column.name;
      }
    }
  }
  return in_doubt;
}

}  // namespace varve::mysql
