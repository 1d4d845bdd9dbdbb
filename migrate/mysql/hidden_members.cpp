#include "migrate/mysql/hidden_members.h"

#include <mariadb/mysqld_error.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "core/text/strings.h"
#include "migrate/mysql/charset.h"

namespace varve::mysql {
namespace {

constexpr std::string_view kWiderCharsets[] = {"utf8mb4", "utf16", "utf16le", "utf32", "gb18030", "binary"};

bool may_hide(const Column& column, std::string_view text) {
  return text.find('?') != std::string_view::npos && std::ranges::count(kWiderCharsets, column.type.charset) > 0;
}

// Its column v has the type of `column`. False if the user may not have one.
bool create_scratch_table(Connection& connection, const std::string& scratch, const std::string& table,
                          const std::string& column) try {
  connection.execute(fmt::format("CREATE TEMPORARY TABLE {} (PRIMARY KEY (k)) SELECT 0 AS k, {} AS v FROM {} LIMIT 0",
                                 scratch, column, table));
  return true;
} catch (const ServerError& error) {
  if (error.code() == ErrorCode::NETWORK_ERROR) throw;
  return false;
}

// One row with a value that has the member, as text and as a number; or none.
TextRows find_value(Connection& connection, std::string_view database, std::string_view table_name,
                    const Column& column, size_t member) {
  const bool is_set = column.type.kind == Kind::set;
  const uint64_t number = is_set ? uint64_t{1} << member : member + 1;
  const std::string table = quote_name(database, table_name);
  const std::string scratch = quote_name(database, "varve_member");
  const std::string name = quote_name(column.name);
  try {
    if (connection.is_mariadb()) {
      connection.execute(fmt::format(
          "BEGIN NOT ATOMIC DECLARE v TYPE OF {}.{} DEFAULT {}; SET @member = CONCAT(v); END", table, name, number));
      return connection.rows(fmt::format("SELECT @member, {}", number));
    }
    if (create_scratch_table(connection, scratch, table, name)) {
      connection.execute(fmt::format("INSERT INTO {} (k, v) VALUES (0, {})", scratch, number));
      TextRows rows = connection.rows(fmt::format("SELECT v, {} FROM {}", number, scratch));
      connection.execute("DROP TEMPORARY TABLE " + scratch);
      return rows;
    }
    return connection.rows(fmt::format("SELECT {0}, CAST({0} AS UNSIGNED) FROM {1} WHERE {0} {2} {3} LIMIT 1", name,
                                       table, is_set ? '&' : '=', number));
  } catch (const ServerError& error) {
    if (error.number() != ER_NO_SUCH_TABLE && error.number() != ER_BAD_FIELD_ERROR &&
        error.number() != ER_BAD_DB_ERROR) {
      throw;
    }
    return {};  // The binlog has the DDL that took it away.
  }
}

std::optional<std::string> read_member(Connection& connection, std::string_view database, std::string_view table,
                                       const Column& column, size_t member) {
  const TextRows rows = find_value(connection, database, table, column, member);
  if (rows.empty()) return std::nullopt;
  std::string text(Charset(column.type.charset).to_utf8(rows[0].at(0)));
  if (column.type.kind != Kind::set) return text;
  const std::vector<std::string_view> names = split(text, ',');
  const size_t before = std::popcount(std::stoull(rows[0].at(1)) & ((uint64_t{1} << member) - 1));
  return before < names.size() ? std::optional(std::string(names[before])) : std::nullopt;
}

// In SHOW CREATE TABLE, with its quotes.
std::string_view literal_at(std::string_view text, size_t start) {
  size_t end = start + 1;
  while (end < text.size() && (text[end] != '\'' || text.substr(end, 2) == "''"))
    end += text[end] == '\'' || text[end] == '\\' ? 2 : 1;
  return text.substr(start, end + 1 - start);
}

// Nothing if the table is empty and the column is NOT NULL.
std::optional<std::string> read_default(Connection& connection, const std::string& table, const Column& column) {
  const std::string value = connection.value(fmt::format(
      "SELECT DEFAULT(t.{}) FROM (SELECT 1) one LEFT JOIN {} t ON TRUE LIMIT 1", quote_name(column.name), table));
  return value.empty() ? std::nullopt : std::optional(std::string(Charset(column.type.charset).to_utf8(value)));
}

}  // namespace

std::vector<const Column*> reveal_members(Connection& connection, std::string_view database, std::string_view name,
                                          Table& table) {
  std::vector<const Column*> in_doubt;
  for (Column& column : table.columns) {
    bool is_known = true;
    for (size_t i = 0; i < column.type.members.size(); ++i) {
      if (!may_hide(column, column.type.members[i])) continue;
      std::optional<std::string> member = read_member(connection, database, name, column, i);
      is_known &= member.has_value();
      if (member) column.type.members[i] = std::move(*member);
    }
    if (!is_known) in_doubt.push_back(&column);
  }
  return in_doubt;
}

void fail_hidden_member(const Column& in_doubt) {
  throw Error(ErrorCode::NOT_IMPLEMENTED,
              "The {} {} has a member with ?, which may stand for an emoji, and no row holds it to tell. Grant the "
              "user CREATE TEMPORARY TABLES on the source, with which it can ask.",
              in_doubt.type.kind == Kind::set ? "SET" : "ENUM", quote_name(in_doubt.name));
}

std::string spell_out(Connection& connection, std::string_view database, std::string_view create,
                      const Table& revealed) {
  std::string text;
  size_t copied = 0;
  const auto replace = [&](size_t start, std::string_view literal, std::string_view value) {
    text += create.substr(copied, start - copied);
    text += quote_text(value);
    copied = start + literal.size();
  };
  for (const Column& column : revealed.columns) {
    const std::string head = fmt::format("\n  {} ", quote_name(column.name));  // Each column has a line of its own.
    size_t at = create.find(head, copied);
    if (at == std::string_view::npos) continue;
    at += head.size();
    for (const std::string& member : column.type.members) {
      at = create.find('\'', at);
      const std::string_view literal = literal_at(create, at);
      if (may_hide(column, literal)) replace(at, literal, member);
      at += literal.size();
    }
    constexpr std::string_view kBeforeDefault = " DEFAULT ";
    const size_t quote = create.find_first_of("'\n", at);
    const bool has_default = quote != std::string_view::npos && create.substr(0, quote).ends_with(kBeforeDefault);
    if (!has_default || !may_hide(column, literal_at(create, quote))) continue;
    if (const auto value = read_default(connection, quote_name(database, revealed.name), column))
      replace(quote, literal_at(create, quote), *value);
  }
  return text += create.substr(copied);
}

}  // namespace varve::mysql
