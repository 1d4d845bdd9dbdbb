#include "migrate/diff/literals.h"

#include <algorithm>
#include <boost/algorithm/hex.hpp>

#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "core/text/write.h"
#include "core/time/calendar.h"
#include "migrate/mysql/connection.h"

namespace varve::diff {
namespace {

constexpr size_t kConditionKeys = 1000;
constexpr size_t kConditionBytes = 64 << 10;
constexpr int64_t kMicroseconds = 1'000'000;

// In UTC, where no hour comes twice.
Type in_utc(const Type& type) {
  if (type.id() == TypeId::datetime) return Type::datetime("UTC");
  return type.id() == TypeId::datetime64 ? Type::datetime64(type.scale(), "UTC") : type.plain();
}

// Text is read as a date only within some centuries.
bool is_far_date(const Type& type, const Value& value) {
  constexpr int64_t kNearDays = 25'000;
  if (type.id() != TypeId::date32 && type.id() != TypeId::datetime64) return false;
  const int64_t ticks_in_day = type.id() == TypeId::date32 ? 1 : kSecondsPerDay * kTicksPerSecond[type.scale()];
  return std::abs(value.as<int64_t>() / ticks_in_day) > kNearDays;
}

std::string string_literal(const std::string& text) {
  const bool is_printable = is_valid_utf8(text) && std::ranges::none_of(text, [](uint8_t byte) { return byte < ' '; });
  return is_printable ? quote_string(text) : fmt::format("unhex('{}')", boost::algorithm::hex(text));
}

std::string time_literal(int64_t microseconds) {
  const int64_t length = std::abs(microseconds);
  const int64_t seconds = length / kMicroseconds;
  return fmt::format("CAST('{}{}:{:02}:{:02}.{:06}' AS TIME(6))", microseconds < 0 ? "-" : "", seconds / 3600,
                     seconds / 60 % 60, seconds % 60, length % kMicroseconds);
}

std::string as_tuple(const std::vector<std::string>& items) {
  return items.size() == 1 ? items[0] : '(' + join(items, ", ") + ')';
}

std::vector<std::string> names_at(const Shape& shape, const std::vector<size_t>& positions) {
  std::vector<std::string> names;
  names.reserve(positions.size());
  for (const size_t position : positions) names.push_back(backquote(shape.columns[position].name));
  return names;
}

}  // namespace

std::string varve_literal(const Vector& values, size_t row) {
  const Value value = values.value(row);
  const Type type = in_utc(values.type());
  if (value.is_null() || type.is_nested() || type.is_enum() ||
      (type.is_integer() && type.width() <= sizeof(uint64_t))) {
    return to_sql_literal(values.type(), value);
  }
  if (type.physical() == Physical::string) return string_literal(value.string());
  if (is_far_date(type, value)) {
    return fmt::format("reinterpret(toInt64({}), {})", value.as<int64_t>(), quote_string(type.name()));
  }
  return fmt::format("CAST({} AS {})", quote_string(to_text(type, value)), type.name());
}

std::string row_hash_expression(const Shape& shape) { return hash_sql(names_at(shape, shape.compared)); }

std::vector<std::string> key_expressions(const Shape& shape) {
  return shape.key.empty() ? std::vector{row_hash_expression(shape)} : names_at(shape, shape.key);
}

std::vector<std::string> varve_key_conditions(const Shape& shape, const Chunk& keys) {
  std::vector<std::string> conditions;
  for (size_t row = 0; row < keys.rows;) {
    std::string list;
    for (const size_t end = std::min(keys.rows, row + kConditionKeys); row < end && list.size() < kConditionBytes;
         ++row) {
      std::vector<std::string> values;
      values.reserve(keys.columns.size());
      for (const Vector& column : keys.columns) values.push_back(varve_literal(column, row));
      list += (list.empty() ? "" : ", ") + as_tuple(values);
    }
    conditions.push_back(fmt::format("{} IN ({})", as_tuple(key_expressions(shape)), list));
  }
  return conditions;
}

std::string mysql_literal(const mysql::Column& column, const Vector& values, size_t row) {
  using mysql::Kind;
  const Value value = values.value(row);
  const Type type = in_utc(values.type());
  switch (column.type.kind) {
    case Kind::fixed_text:
    case Kind::text: {  // The server converts it to the column's character set.
      if (!column.type.is_binary() && !is_valid_utf8(value.string())) return "NULL";
      return fmt::format("{} X'{}'", column.type.is_binary() ? "_binary" : "_utf8mb4",
                         boost::algorithm::hex(value.string()));
    }
    case Kind::integer:
    case Kind::bit:
    case Kind::set:
    case Kind::year: return to_text(type, value);
    case Kind::enumeration: return std::to_string(value.as<int64_t>());
    case Kind::decimal:
      return fmt::format("CAST({} AS DECIMAL({}, {}))", mysql::quote_text(to_text(type, value)), column.type.length,
                         column.type.scale);
    case Kind::float32:
    case Kind::float64: return fmt::format("{:.17e}", value.as<double>());
    case Kind::time: return time_literal(value.as<int64_t>());
    case Kind::timestamp:
      if (value.as<int64_t>() == 0) return "'0000-00-00 00:00:00'";
      [[fallthrough]];
    default: return mysql::quote_text(to_text(type, value));
  }
}

}  // namespace varve::diff
