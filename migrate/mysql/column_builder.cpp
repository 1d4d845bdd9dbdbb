#include "migrate/mysql/column_builder.h"

#include <algorithm>

#include "core/text/ascii.h"
#include "core/text/parse_number.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "migrate/mysql/schema/translate.h"

namespace varve::mysql {
namespace {

constexpr unsigned kMicrosecondDigits = 6;
constexpr int64_t kMicroseconds = kTicksPerSecond[kMicrosecondDigits];
constexpr size_t kDateLength = 10;

// H:MM:SS[.ffffff], with any number of hours.
std::optional<int64_t> parse_microseconds(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon > 3 || text.size() < colon + 6 || text[colon + 3] != ':') return std::nullopt;
  const std::string_view fraction = text.substr(std::min(text.size(), colon + 7));
  uint64_t hours = 0;
  uint64_t minutes = 0;
  uint64_t seconds = 0;
  uint64_t ticks = 0;
  if (!parse_digits(text.substr(0, colon), hours) || !parse_digits(text.substr(colon + 1, 2), minutes) ||
      !parse_digits(text.substr(colon + 4, 2), seconds)) {
    return std::nullopt;
  }
  if (text.size() > colon + 6 &&
      (text[colon + 6] != '.' || fraction.size() > kMicrosecondDigits || !parse_digits(fraction, ticks))) {
    return std::nullopt;
  }
  return (hours * 3600 + minutes * 60 + seconds) * kMicroseconds +
         ticks * kTicksPerSecond[kMicrosecondDigits - fraction.size()];
}

// Without the zeros of ZEROFILL, and with exactly `scale` digits after the point.
std::optional<std::string> normalize_decimal(std::string_view text, unsigned scale) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const size_t point = std::min(text.find('.'), text.size());
  std::string_view whole = text.substr(0, point);
  const std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  if (whole.empty() || fraction.size() > scale || !std::ranges::all_of(whole, ascii::is_digit) ||
      !std::ranges::all_of(fraction, ascii::is_digit)) {
    return std::nullopt;
  }
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size() - 1));
  return fmt::format("{}{}{}{:0<{}}", is_negative ? "-" : "", whole, scale > 0 ? "." : "", fraction, scale);
}

bool exists(CivilDate date) {
  return date.month >= 1 && date.month <= 12 && date.day >= 1 && date.day <= days_in_month(date.year, date.month);
}

}  // namespace

ColumnBuilder::ColumnBuilder(Column column, bool is_in_key)
    : column_(std::move(column)),
      is_in_key_(is_in_key),
      values_(translate_type(column_)),
      physical_(values_.type().physical()),
      parser_(values_.type().plain(), {.check_range = true}),
      charset_(column_.type.charset) {
  for (size_t i = 0; i < column_.type.members.size(); ++i) member_numbers_.emplace(column_.type.members[i], i + 1);
}

void ColumnBuilder::append_text(std::string_view text) {
  if (try_text(text)) return;
  throw Error(ErrorCode::CANNOT_PARSE_TEXT, "The column {} has the value {}, which is not one of {}.",
              backquote(column_.name), quote_excerpt(text), values_.type().name());
}

bool ColumnBuilder::try_text(std::string_view text) {
  switch (column_.type.kind) {
    case Kind::fixed_text:
    case Kind::text:
    case Kind::json: append_bytes(text); return true;
    case Kind::date:
    case Kind::datetime:
    case Kind::timestamp: return try_date(text);
    case Kind::enumeration:
    case Kind::set: return try_members(charset_.to_utf8(text));
    case Kind::bit: {
      uint64_t bits = 0;
      for (const char byte : text) bits = bits << 8 | static_cast<uint8_t>(byte);
      append_integer(bits);
      return text.size() <= sizeof(bits);
    }
    case Kind::time: {
      const bool is_negative = text.starts_with('-');
      const std::optional<int64_t> length = parse_microseconds(text.substr(is_negative ? 1 : 0));
      if (length) append_integer(is_negative ? -*length : *length);
      return length.has_value();
    }
    case Kind::decimal:
      if (physical_ == Physical::string) {
        const std::optional<std::string> digits = normalize_decimal(text, column_.type.scale);
        if (digits) values_.append_string(*digits);
        return digits.has_value();
      }
      [[fallthrough]];
    default: return parser_.parse(text, values_) == ParseStatus::ok;
  }
}

bool ColumnBuilder::try_date(std::string_view text) {
  uint64_t year = 0;
  uint64_t month = 0;
  uint64_t day = 0;
  if (text.size() < kDateLength || text[4] != '-' || text[7] != '-' || !parse_digits(text.substr(0, 4), year) ||
      !parse_digits(text.substr(5, 2), month) || !parse_digits(text.substr(8, 2), day)) {
    return false;
  }
  const std::optional<int64_t> time = text.size() == kDateLength ? 0 : parse_microseconds(text.substr(kDateLength + 1));
  if (time) append_date({static_cast<int32_t>(year), static_cast<uint32_t>(month), static_cast<uint32_t>(day)}, *time);
  return time.has_value();
}

bool ColumnBuilder::try_members(std::string_view text) {
  if (column_.type.kind == Kind::enumeration) {
    const auto found = member_numbers_.find(text);
    append_member(found == member_numbers_.end() ? 0 : found->second);
    return found != member_numbers_.end() || text.empty();
  }
  uint64_t bits = 0;
  for (const std::string_view name : text.empty() ? std::vector<std::string_view>() : split(text, ',')) {
    const auto found = member_numbers_.find(name);
    if (found == member_numbers_.end()) return false;
    bits |= uint64_t{1} << (found->second - 1);
  }
  append_set(bits);
  return true;
}

void ColumnBuilder::append_null() {
  if (column_.is_nullable) return values_.append_null();
  throw Error(ErrorCode::CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN, "The column {} is NOT NULL, but a row has NULL in it.",
              backquote(column_.name));
}

void ColumnBuilder::append_integer(uint64_t bits) {
  switch (physical_) {
    case Physical::u8:
    case Physical::i8: return values_.append<uint8_t>(bits);
    case Physical::u16:
    case Physical::i16: return values_.append<uint16_t>(bits);
    case Physical::u32:
    case Physical::i32: return values_.append<uint32_t>(bits);
    default: return values_.append(bits);
  }
}

void ColumnBuilder::append_member(uint64_t number) {
  if (number > column_.type.members.size()) {
    throw Error(ErrorCode::METADATA_MISMATCH, "The ENUM {} has no member number {}.", backquote(column_.name), number);
  }
  const auto empty = number == 0 ? member_numbers_.find("") : member_numbers_.end();
  append_integer(empty == member_numbers_.end() ? number : empty->second);
}

// A query does not show whether a value has an empty member, so its bit is dropped also where the binlog has it.
void ColumnBuilder::append_set(uint64_t bits) {
  const std::vector<std::string>& members = column_.type.members;
  for (size_t i = 0; member_numbers_.begin()->first.empty() && i < members.size(); ++i) {
    if (members[i].empty()) bits &= ~(uint64_t{1} << i);
  }
  append_integer(bits);
}

void ColumnBuilder::append_decimal(Int128 scaled) {
  physical_ == Physical::i128 ? values_.append(scaled) : append_integer(static_cast<uint64_t>(scaled));
}

void ColumnBuilder::append_bytes(std::string_view bytes) {
  if (values_.type().id() != TypeId::fixed_string) {
    const std::string_view text = charset_.to_utf8(bytes);
    if (is_in_key_ && text.data() != bytes.data() && std::ranges::count(text, '?') > std::ranges::count(bytes, '?')) {
      throw Error(ErrorCode::NOT_IMPLEMENTED,
                  "The key column {} holds a character that Unicode lacks, so two keys could become one. Correct it on "
                  "the source.",
                  backquote(column_.name));
    }
    return values_.append_string(text);
  }
  if (bytes.size() > column_.type.length) {
    throw Error(ErrorCode::TOO_LARGE_STRING_SIZE, "A value is too long for the column {}.", backquote(column_.name));
  }
  std::string padded(bytes);  // The binlog leaves trailing zeros out.
  padded.resize(column_.type.length);
  values_.append_string(padded);
}

void ColumnBuilder::append_date(CivilDate date, int64_t microseconds_of_day) {
  if (!exists(date)) return append_zero_date();
  if (column_.type.kind == Kind::date) return values_.append(day_of(date));
  append_instant(day_of(date) * kSecondsPerDay * kMicroseconds + microseconds_of_day);
}

void ColumnBuilder::append_instant(int64_t microseconds) {
  if (microseconds == 0 && column_.type.kind == Kind::timestamp) return append_zero_date();
  append_integer(floor_divide(microseconds, kTicksPerSecond[kMicrosecondDigits - column_.type.scale]));
}

void ColumnBuilder::append_zero_date() {
  if (column_.is_nullable) return values_.append_null();
  if (is_in_key_ && column_.type.kind != Kind::timestamp) {  // No other TIMESTAMP is 0.
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "The key column {} holds a date that does not exist, such as 0000-00-00. Correct it on the source.",
                backquote(column_.name));
  }
  append_integer(0);
}

RowBuilder::RowBuilder(const Table& table) {
  columns_.reserve(table.columns.size());
  for (size_t i = 0; i < table.columns.size(); ++i) columns_.emplace_back(table.columns[i], table.is_in_key(i));
}

void RowBuilder::append(Row row) {
  VARVE_ASSERT(row.size() == columns_.size());
  for (size_t i = 0; i < row.size(); ++i) {
    const Field& field = row[i];
    field ? columns_[i].append_text(*field) : columns_[i].append_null();
  }
}

Chunk RowBuilder::finish() {
  Chunk chunk{.rows = size()};
  for (ColumnBuilder& column : columns_) chunk.columns.push_back(column.finish());
  return chunk;
}

std::string select_item(const Column& column) {
  const bool is_float = column.type.kind == Kind::float32 || column.type.kind == Kind::float64;
  return quote_name(column.name) + (is_float ? " * 1e0" : "");
}

std::string select_list(const Table& table) {
  std::vector<std::string> items;
  items.reserve(table.columns.size());
  for (const Column& column : table.columns) items.push_back(select_item(column));
  return join(items, ", ");
}

}  // namespace varve::mysql
