// migrate/mysql/column_builder.h: MySQL's values as vectors of the types that translate_type() gives.
//
// Queries, dumps and the binlog all end here, so a row is the same by whichever way it comes. A date that does not
// exist, such as 0000-00-00, becomes NULL, or 1970-01-01 in a NOT NULL column. In a key, where two rows would become
// one, it is an error. After an error the builders are unfit for use. Not thread-safe.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text/parse.h"
#include "core/time/calendar.h"
#include "core/vector/chunk.h"
#include "migrate/mysql/charset.h"
#include "migrate/mysql/connection.h"
#include "migrate/mysql/schema/table.h"

namespace varve::mysql {

class ColumnBuilder {
 public:
  explicit ColumnBuilder(Column column, bool is_in_key = false);

  const Column& column() const { return column_; }
  size_t size() const { return values_.size(); }

  // As a query returns it and a dump spells it, without quotes or escapes: text in the column's character set, a BIT as
  // its bytes, a TIMESTAMP in UTC. Throws CANNOT_PARSE_TEXT with the column's name.
  void append_text(std::string_view text);
  void append_null();

  // For a decoder of another form.
  void append_integer(uint64_t bits);  // Also a BIT, a YEAR or a TIME's microseconds. Cut to the type's width.
  void append_member(uint64_t number);
  void append_set(uint64_t bits);
  void append_decimal(Int128 scaled);
  void append_bytes(std::string_view bytes);  // Of any text.
  void append_date(CivilDate date, int64_t microseconds_of_day);
  void append_instant(int64_t microseconds);
  VectorBuilder& values() { return values_; }

  Vector finish() { return values_.finish(); }

 private:
  bool try_text(std::string_view text);
  bool try_date(std::string_view text);
  bool try_members(std::string_view text);
  void append_zero_date();

  Column column_;
  bool is_in_key_;
  VectorBuilder values_;
  Physical physical_;
  TextParser parser_;
  Charset charset_;
  std::map<std::string, uint64_t, std::less<>> member_numbers_;  // From 1.
};

// A builder for each column of a table.
class RowBuilder {
 public:
  explicit RowBuilder(const Table& table);

  void append(Row row);  // In the order of the table's columns, as select_list() asks for them.
  ColumnBuilder& column(size_t position) { return columns_[position]; }
  size_t size() const { return columns_[0].size(); }

  Chunk finish();  // Leaves it empty.

 private:
  std::vector<ColumnBuilder> columns_;
};

// What to SELECT for the exact value, which MySQL would round for a FLOAT; and that for all of a table's columns.
std::string select_item(const Column& column);
std::string select_list(const Table& table);

}  // namespace varve::mysql
