#include "migrate/dump/row_writer.h"

#include <utility>

#include "core/text/ascii.h"
#include "core/text/byte_scanner.h"
#include "core/text/strings.h"

namespace varve::dump {
namespace {

using mysql::Kind;

constexpr size_t kHeadBytes = 256;
constexpr size_t kBytesAroundValue = 32;  // Of SQL, with its quotes, its comma and any CONVERT.

}  // namespace

RowWriter::RowWriter(const mysql::Table& table, Spelling spelling)
    : spelling_(std::move(spelling)), quote_(spelling_.is_csv ? spelling_.dialect.quote : "'") {
  const auto escape = [&](char byte, char first, char second) {
    escapes_[static_cast<uint8_t>(byte)] = {first, second};
  };
  if (spelling_.dialect.has_backslash_escapes) {
    const Dialect& dialect = spelling_.dialect;
    const std::string marks = !spelling_.is_csv ? "'\""
                              : quote_.empty()  ? std::string{dialect.separator[0], dialect.line_end[0]}
                                                : quote_;
    for (const char mark : marks + '\\') escape(mark, '\\', mark);
    escape('\0', '\\', '0');
    escape('\n', '\\', 'n');
    escape('\r', '\\', 'r');
    if (!spelling_.is_csv) escape('\x1a', '\\', 'Z');
  } else if (!quote_.empty()) {
    escape(quote_[0], quote_[0], quote_[0]);
  }
  for (size_t byte = 0, count = 0; byte < escapes_.size(); ++byte) {
    if (escapes_[byte][0] != 0) std::fill(escaped_.begin() + count++, escaped_.end(), static_cast<char>(byte));
  }

  std::vector<std::string> quoted_names;
  for (const mysql::Column& column : table.columns) {
    names_.push_back(column.name);
    quoted_names.push_back(mysql::quote_name(column.name));
    forms_.push_back(form_of(column.type));
    if (spelling_.is_csv) charsets_.emplace_back(column.type.charset);
  }
  insert_head_ = fmt::format("INSERT INTO {} {}VALUES\n", mysql::quote_name(table.name),
                             spelling_.names_columns ? '(' + join(quoted_names, ",") + ") " : "");
}

RowWriter::Form RowWriter::form_of(const mysql::ColumnType& type) {
  switch (type.kind) {
    case Kind::integer:
    case Kind::float32:
    case Kind::float64:
    case Kind::decimal: return Form::bare;
    case Kind::bit: return Form::hex;
    case Kind::fixed_text:
    case Kind::text: return type.is_binary() ? Form::hex : Form::text;
    case Kind::json:  // The servers refuse these as binary strings, which all are under SET NAMES binary.
    case Kind::uuid:
    case Kind::inet4:
    case Kind::inet6: return Form::converted_text;
    default: return Form::text;
  }
}

void RowWriter::begin_file() {
  if (!spelling_.is_csv) {
    reserve(kHeadBytes);
    put(kFileHead);
    put("/*!40103 SET TIME_ZONE='+00:00' */;\n");
    // Otherwise MySQL would give a new number to a row whose AUTO_INCREMENT column is 0.
    put(fmt::format("/*!40101 SET SQL_MODE='NO_AUTO_VALUE_ON_ZERO{}' */;\n",
                    spelling_.dialect.has_backslash_escapes ? "" : ",NO_BACKSLASH_ESCAPES"));
  } else if (spelling_.dialect.has_header) {
    for (size_t i = 0; i < names_.size(); ++i) write_csv_field(names_[i], true, i + 1 == names_.size());
  }
}

void RowWriter::end_file() {
  reserve(kBytesAroundValue);
  if (std::exchange(statement_size_, 0) > 0) put(";\n");
}

void RowWriter::write(mysql::Row row) { spelling_.is_csv ? write_csv(row) : write_sql(row); }

void RowWriter::write_sql(mysql::Row row) {
  size_t most_bytes = insert_head_.size();
  for (const mysql::Field& field : row) most_bytes += kBytesAroundValue + (field ? 2 * field->size() : 0);
  reserve(most_bytes);
  const char* start = end_;
  statement_size_ == 0 ? put(insert_head_) : put(",\n");
  for (size_t i = 0; i < row.size(); ++i) {
    put(i == 0 ? '(' : ',');
    const mysql::Field& field = row[i];
    if (!field) {
      put("NULL");
    } else if (forms_[i] == Form::bare) {
      put(*field);
    } else if (forms_[i] == Form::text) {
      write_quoted(*field);
    } else if (forms_[i] == Form::hex) {
      write_hex(*field);
    } else {
      put("CONVERT(");
      write_quoted(*field);
      put(" USING UTF8MB4)");
    }
  }
  put(')');
  statement_size_ += end_ - start;
  if (statement_size_ >= spelling_.statement_bytes) end_file();
}

void RowWriter::write_csv(mysql::Row row) {
  for (size_t i = 0; i < row.size(); ++i) {
    const mysql::Field& field = row[i];
    write_csv_field(field ? charsets_[i].to_utf8(*field) : spelling_.dialect.null_text,
                    field && forms_[i] != Form::bare, i + 1 == row.size());
  }
}

void RowWriter::write_csv_field(std::string_view text, bool is_quoted, bool is_last) {
  const std::string& after = is_last ? spelling_.dialect.line_end : spelling_.dialect.separator;
  reserve(2 * (text.size() + quote_.size()) + after.size());
  is_quoted ? write_quoted(text) : put(text);
  put(after);
}

void RowWriter::write_quoted(std::string_view text) {
  if (!quote_.empty()) put(quote_[0]);
  needs_escapes(text) ? write_escaped(text) : put(text);
  if (!quote_.empty()) put(quote_[0]);
}

void RowWriter::write_escaped(std::string_view text) {
  char* out = end_;
  for (const char byte : text) {
    const std::array<char, 2> escape = escapes_[static_cast<uint8_t>(byte)];
    if (escape[0] != 0) *out++ = escape[0];
    *out++ = escape[0] != 0 ? escape[1] : byte;
  }
  end_ = out;
}

// The text has no padding, so its last 16 bytes overlap those before. Searching a fresh copy would stall on its stores.
bool RowWriter::needs_escapes(std::string_view text) const {
  constexpr size_t kStep = 16;
  if (text.size() < kStep) return std::ranges::any_of(text, [&](uint8_t byte) { return escapes_[byte][0] != 0; });
  const size_t last = text.size() - kStep;
  for (size_t offset = 0; offset < last; offset += kStep) {
    if (match_16_bytes(text.data() + offset, escaped_) != 0) return true;
  }
  return match_16_bytes(text.data() + last, escaped_) != 0;
}

void RowWriter::write_hex(std::string_view bytes) {
  put("x'");
  for (const uint8_t byte : bytes) {
    put(ascii::kLowerHex[byte >> 4]);
    put(ascii::kLowerHex[byte & 0xF]);
  }
  put('\'');
}

void RowWriter::reserve(size_t bytes) {
  const size_t used = size();
  if (used + bytes <= buffer_.size()) return;
  buffer_ = buffer_.resized(used + bytes + buffer_.size(), used);
  end_ = buffer_.data() + used;
}

std::string_view RowWriter::take() {
  const std::string_view written(buffer_.data(), size());
  end_ = buffer_.data();
  return written;
}

}  // namespace varve::dump
