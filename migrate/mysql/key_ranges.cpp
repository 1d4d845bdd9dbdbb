#include "migrate/mysql/key_ranges.h"

#include <boost/algorithm/hex.hpp>

#include "core/text/parse_number.h"
#include "core/text/strings.h"
#include "migrate/mysql/column_builder.h"

namespace varve::mysql {
namespace {

// a > 1 OR (a = 1 AND (b > 2)), since the servers use no index for (a, b) > (1, 2).
std::string compare_key(const Table& table, const Key& key, std::string_view before_last, std::string_view at_last) {
  std::string condition;
  for (size_t i = key.size(); i-- > 0;) {
    const Column& column = table.columns[table.key.at(i)];
    const std::string name = quote_name(column.name);
    const std::string value = literal_of(column, key[i]);
    condition = condition.empty()
                    ? fmt::format("{} {} {}", name, at_last, value)
                    : fmt::format("{0} {1} {2} OR ({0} = {2} AND ({3}))", name, before_last, value, condition);
  }
  return condition.empty() ? "TRUE" : condition;
}

// Ranges of `step` numbers each, or none if that would leave most of them nearly empty.
std::vector<KeyRange> split_dense_integers(Connection& connection, std::string_view database, const Table& table,
                                           size_t step, uint64_t estimated_rows) {
  constexpr int kMostNumbersForARow = 4;
  const Column& column = table.columns[table.key[0]];
  if (table.key.size() > 1 || column.type.kind != Kind::integer) return {};
  const TextRows ends = connection.rows(
      fmt::format("SELECT MIN({0}), MAX({0}) FROM {1}", quote_name(column.name), quote_name(database, table.name)));
  Int128 least = 0;
  Int128 most = 0;
  if (parse_integer(ends.at(0).at(0), {}, least) != ParseStatus::ok ||
      parse_integer(ends[0].at(1), {}, most) != ParseStatus::ok ||
      most - least > Int128{estimated_rows} * kMostNumbersForARow + step) {
    return {};
  }
  std::vector<KeyRange> ranges(1);
  for (Int128 last = least + step - 1; last < most; last += step) {
    const Key key = {fmt::format("{}", last)};
    ranges.back().last = key;
    ranges.push_back({.after = key});
  }
  return ranges;
}

}  // namespace

std::string literal_of(const Column& column, std::string_view text) {
  switch (column.type.kind) {
    case Kind::fixed_text:
    case Kind::text: return fmt::format("_{} X'{}'", column.type.charset, boost::algorithm::hex(std::string(text)));
    case Kind::integer:
    case Kind::decimal:
    case Kind::year:
    case Kind::float32:
    case Kind::float64:
      if (text.find_first_not_of("0123456789+-.e") != std::string_view::npos) return quote_text(text);
      return std::string(text) +
             (column.type.kind == Kind::float32 && text.find('e') == std::string_view::npos ? "e0" : "");
    case Kind::bit:
    case Kind::enumeration:
    case Kind::set: {  // These are sorted by their numbers.
      ColumnBuilder number(column);
      number.append_text(text);
      return std::to_string(number.finish().value(0).as<uint64_t>());
    }
    default: return quote_text(text);
  }
}

std::string key_order(const Table& table) {
  std::vector<std::string> names;
  names.reserve(table.key.size());
  for (const size_t position : table.key) names.push_back(quote_name(table.columns[position].name));
  return join(names, ", ");
}

std::string key_condition(const Table& table, const KeyRange& range) {
  return fmt::format("({}) AND ({})", compare_key(table, range.after, ">", ">"),
                     compare_key(table, range.last, "<", "<="));
}

std::vector<KeyRange> split_by_key(Connection& connection, std::string_view database, const Table& table, size_t rows,
                                   uint64_t estimated_rows) {
  VARVE_ASSERT(rows > 0 && !table.key.empty());
  std::vector<KeyRange> ranges = split_dense_integers(connection, database, table, rows, estimated_rows);
  if (!ranges.empty()) return ranges;
  std::vector<std::string> items;
  items.reserve(table.key.size());
  for (const size_t position : table.key) items.push_back(select_item(table.columns[position]));
  ranges.emplace_back();
  while (true) {
    const TextRows last = connection.rows(fmt::format("SELECT {} FROM {} WHERE {} ORDER BY {} LIMIT 1 OFFSET {}",
                                                      join(items, ", "), quote_name(database, table.name),
                                                      key_condition(table, ranges.back()), key_order(table), rows - 1));
    if (last.empty()) return ranges;
    ranges.back().last = last[0];
    ranges.push_back({.after = last[0]});
  }
}

}  // namespace varve::mysql
