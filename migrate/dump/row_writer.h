// migrate/dump/row_writer.h: spells MySQL's rows as Dumpling does, in SQL or CSV. Does no I/O. Not thread-safe.
//
// A TIMESTAMP is in UTC. SQL has each text in the character set of its column, and CSV has it in UTF-8.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/memory/buffer.h"
#include "migrate/dump/dialect.h"
#include "migrate/mysql/charset.h"
#include "migrate/mysql/connection.h"
#include "migrate/mysql/schema/table.h"

namespace varve::dump {

inline constexpr std::string_view kFileHead = "/*!40014 SET FOREIGN_KEY_CHECKS=0*/;\n/*!40101 SET NAMES binary*/;\n";

struct Spelling {
  bool is_csv = false;
  Dialect dialect;
  bool names_columns = false;  // In each INSERT.
  size_t statement_bytes = 1'000'000;
};

class RowWriter {
 public:
  // Rows have all the columns of `table`.
  RowWriter(const mysql::Table& table, Spelling spelling);

  void begin_file();
  void write(mysql::Row row);
  void end_file();

  size_t size() const { return end_ - buffer_.data(); }
  std::string_view take();  // What was written since the last call. It lasts until the next write.

 private:
  enum class Form : uint8_t { bare, text, converted_text, hex };

  static Form form_of(const mysql::ColumnType& type);
  void write_sql(mysql::Row row);
  void write_csv(mysql::Row row);
  void write_csv_field(std::string_view text, bool is_quoted, bool is_last);
  void write_quoted(std::string_view text);
  void write_escaped(std::string_view text);
  void write_hex(std::string_view bytes);
  bool needs_escapes(std::string_view text) const;

  // These require the room that reserve() makes.
  void put(char byte) { *end_++ = byte; }
  void put(std::string_view text) { end_ = std::copy(text.begin(), text.end(), end_); }
  void reserve(size_t bytes);

  const Spelling spelling_;
  const std::string quote_;
  std::array<std::array<char, 2>, 256> escapes_{};  // What stands for each byte. Zeros if itself does.
  std::array<char, 7> escaped_{};                   // The bytes that have one, some of them repeated.
  std::vector<std::string> names_;
  std::vector<Form> forms_;
  std::vector<mysql::Charset> charsets_;
  std::string insert_head_;
  size_t statement_size_ = 0;

  Buffer buffer_ = Buffer::allocate(1);
  char* end_ = buffer_.data();
};

}  // namespace varve::dump
