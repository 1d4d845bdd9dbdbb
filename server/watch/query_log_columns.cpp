#include "server/watch/query_log_columns.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/text/addresses.h"
#include "core/time/time_zone.h"
#include "query/table/tables.h"
#include "sql/parse/lexer.h"
#include "storage/encoding/block.h"

namespace varve {
namespace {

using Row = const QueryLogRow&;

constexpr uint64_t kMicrosecondsPerSecond = 1'000'000;
constexpr int kHttpInterface = 2;

int64_t event_seconds(Row row) { return row.event_microseconds() / kMicrosecondsPerSecond; }

// The same for statements that differ only in spaces, comments, literals and the lengths of their lists of literals.
Value normalized_hash(Row row) {
  using sql::TokenKind;
  std::string shape;
  sql::Token token = sql::next_token(row.sql, 0, {});
  while (token.kind != TokenKind::end) {
    if (token.kind != TokenKind::string && token.kind != TokenKind::number) {
      shape.append(token.text) += ' ';
    } else if (shape.ends_with("? , ")) {
      shape.resize(shape.size() - 2);
    } else {
      shape += "? ";
    }
    token = sql::next_token(row.sql, token.text.end() - row.sql.data(), token);
  }
  return checksum_of(shape);
}

Value databases(Row row) {
  std::set<std::string_view> names;
  for (const auto& [database, table] : row.tables) names.insert(database);
  return Value::List(names.begin(), names.end());
}

Value tables(Row row) {
  Value::List names;
  for (const auto& [database, table] : row.tables) {
    if (!table.empty()) names.emplace_back(QualifiedName{database, table}.text());
  }
  return names;
}

Value exception(Row row) {
  if (row.error_message.empty()) return "";
  const std::string_view name = error_code_name(static_cast<ErrorCode>(row.error_code));
  return fmt::format("Code: {}. DB::Exception: {} ({})", row.error_code, row.error_message, name);
}

Value address(Row row) { return parse_ipv6(row.address).value_or(0); }

Value http_method(Row row) {
  if (row.http_method == "GET") return 1;
  return row.http_method == "POST" ? 2 : 0;
}

Value log_comment(Row row) {
  const auto found =
      std::ranges::find_if(row.settings, [](const auto& setting) { return setting.first == "log_comment"; });
  return found == row.settings.end() ? std::string() : found->second;
}

Value settings(Row row) {
  Value::List pairs;
  for (const auto& [name, value] : row.settings) pairs.emplace_back(Value::List{name, value});
  return pairs;
}

constexpr QueryLogColumn kColumns[] = {
    {"type", "Enum8('QueryStart' = 1, 'QueryFinish' = 2, 'ExceptionBeforeStart' = 3, 'ExceptionWhileProcessing' = 4)",
     [](Row row) -> Value { return static_cast<int8_t>(row.type); }},
    {"event_date", "Date", [](Row row) -> Value { return TimeZone::server().day_at(event_seconds(row)); }},
    {"event_time", "DateTime", [](Row row) -> Value { return event_seconds(row); }},
    {"event_time_microseconds", "DateTime64(6)", [](Row row) -> Value { return row.event_microseconds(); }},
    {"query_start_time", "DateTime", [](Row row) -> Value { return row.start_microseconds / kMicrosecondsPerSecond; }},
    {"query_start_time_microseconds", "DateTime64(6)", [](Row row) -> Value { return row.start_microseconds; }},
    {"query_duration_ms", "UInt64", [](Row row) -> Value { return row.elapsed_microseconds / 1000; }},
    {"read_rows", "UInt64", [](Row row) -> Value { return row.read_rows; }},
    {"read_bytes", "UInt64", [](Row row) -> Value { return row.read_bytes; }},
    {"written_rows", "UInt64", [](Row row) -> Value { return row.written_rows; }},
    {"written_bytes", "UInt64", [](Row row) -> Value { return row.written_bytes; }},
    {"result_rows", "UInt64", [](Row row) -> Value { return row.result_rows; }},
    {"result_bytes", "UInt64", [](Row row) -> Value { return row.result_bytes; }},
    {"memory_usage", "UInt64", [](Row row) -> Value { return row.peak_memory; }},
    {"current_database", "LowCardinality(String)", [](Row row) -> Value { return row.database; }},
    {"query", "String", [](Row row) -> Value { return row.sql; }},
    {"normalized_query_hash", "UInt64", normalized_hash},
    {"query_kind", "LowCardinality(String)", [](Row row) -> Value { return row.kind; }},
    {"databases", "Array(LowCardinality(String))", databases},
    {"tables", "Array(LowCardinality(String))", tables},
    {"exception_code", "Int32", [](Row row) -> Value { return row.error_code; }},
    {"exception", "String", exception},
    {"stack_trace", "String", [](Row) -> Value { return ""; }},
    {"is_initial_query", "UInt8", [](Row row) -> Value { return row.initial_query_id.empty(); }},
    {"user", "LowCardinality(String)", [](Row row) -> Value { return row.user; }},
    {"query_id", "String", [](Row row) -> Value { return row.query_id; }},
    {"address", "IPv6", address},
    {"initial_user", "LowCardinality(String)", [](Row row) -> Value { return row.user; }},
    {"initial_query_id", "String",
     [](Row row) -> Value { return row.initial_query_id.empty() ? row.query_id : row.initial_query_id; }},
    {"initial_address", "IPv6", address},
    {"interface", "UInt8", [](Row) -> Value { return kHttpInterface; }},
    {"http_method", "UInt8", http_method},
    {"http_user_agent", "LowCardinality(String)", [](Row row) -> Value { return row.user_agent; }},
    {"log_comment", "String", log_comment},
    {"Settings", "Map(LowCardinality(String), LowCardinality(String))", settings},
};

}  // namespace

std::span<const QueryLogColumn> query_log_columns() { return kColumns; }

}  // namespace varve
