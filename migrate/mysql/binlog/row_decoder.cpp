#include "migrate/mysql/binlog/row_decoder.h"

#include <algorithm>

#include "core/text/strings.h"
#include "migrate/mysql/binlog/bytes.h"
#include "migrate/mysql/binlog/packed_values.h"
#include "migrate/mysql/schema/translate.h"

namespace varve::mysql {
namespace {

unsigned low_byte(WireColumn wire) { return wire.metadata & 0xFF; }
unsigned high_byte(WireColumn wire) { return wire.metadata >> 8; }

size_t metadata_bytes(uint8_t type) {
  switch (type) {
    case kFloat:
    case kDouble:
    case kTimestamp:
    case kDatetime:
    case kTime:
    case kBlob:
    case kGeometry:
    case kVector:
    case kJson: return 1;
    case kVarchar:
    case kBit:
    case kDecimal:
    case kChar: return 2;
    default: return 0;
  }
}

// The metadata of a CHAR starts with the true type, two bits of which hold the top of the length.
WireColumn unfold_char(WireColumn wire) {
  constexpr unsigned kBorrowed = 0x30;
  return {static_cast<uint8_t>(low_byte(wire) | kBorrowed),
          static_cast<uint16_t>(high_byte(wire) | (~low_byte(wire) & kBorrowed) << 4)};
}

// Zero for a type whose values have their length before them.
size_t fixed_bytes(WireColumn wire) {
  const size_t fraction = (wire.metadata + 1) / 2;
  switch (wire.type) {
    case kInt1:
    case kYear: return 1;
    case kInt2: return 2;
    case kInt3:
    case kDate:
    case kOldTime: return 3;
    case kInt4:
    case kFloat:
    case kOldTimestamp: return 4;
    case kInt8:
    case kDouble:
    case kOldDatetime: return 8;
    case kTime: return 3 + fraction;
    case kTimestamp: return 4 + fraction;
    case kDatetime: return 5 + fraction;
    case kBit: return high_byte(wire) + (low_byte(wire) > 0 ? 1 : 0);
    case kEnum:
    case kSet: return wire.metadata;
    case kDecimal: return decimal_bytes(low_byte(wire), high_byte(wire));
    default: return 0;
  }
}

size_t length_bytes(WireColumn wire) {
  if (wire.type != kChar && wire.type != kVarchar) return wire.metadata;
  return wire.metadata > UINT8_MAX ? 2 : 1;
}

bool is_laid_out_as(const ColumnType& type, WireColumn wire) {
  const auto is_any = [&](auto... types) { return ((wire.type == types) || ...); };
  const bool is_long = is_any(kBlob, kGeometry, kVector, kJson) && wire.metadata >= 1 && wire.metadata <= 4;
  const bool fits_word = fixed_bytes(wire) >= 1 && fixed_bytes(wire) <= 8;
  switch (type.kind) {
    case Kind::integer: return is_any(kInt1, kInt2, kInt3, kInt4, kInt8) && fixed_bytes(wire) == type.length;
    case Kind::float32: return is_any(kFloat);
    case Kind::float64: return is_any(kDouble);
    case Kind::decimal: return is_any(kDecimal) && low_byte(wire) == type.length && high_byte(wire) == type.scale;
    case Kind::bit: return is_any(kBit) && fits_word;
    case Kind::year: return is_any(kYear);
    case Kind::date: return is_any(kDate);
    case Kind::time: return is_any(kTime, kOldTime) && wire.metadata == type.scale;
    case Kind::datetime: return is_any(kDatetime, kOldDatetime) && wire.metadata == type.scale;
    case Kind::timestamp: return is_any(kTimestamp, kOldTimestamp) && wire.metadata == type.scale;
    case Kind::text:
    case Kind::json: return is_any(kVarchar) || is_long;
    case Kind::enumeration: return is_any(kEnum) && fits_word;
    case Kind::set: return is_any(kSet) && fits_word;
    default: return is_any(kChar);
  }
}

// The binlog leaves trailing zeros out.
UInt128 padded_big_endian(std::string_view bytes, size_t width) {
  UInt128 value = 0;
  for (size_t i = 0; i < width; ++i) value = value << 8 | (i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0);
  return value;
}

uint64_t read_integer(std::string_view bytes, bool is_unsigned) {
  const size_t unused = 64 - 8 * bytes.size();
  const uint64_t bits = little_endian(bytes);
  return is_unsigned ? bits : static_cast<int64_t>(bits << unused) >> unused;
}

}  // namespace

std::vector<WireColumn> parse_wire_columns(std::string_view types, std::string_view metadata) {
  std::vector<WireColumn> columns;
  columns.reserve(types.size());
  for (const char type : types) {
    const std::string_view own = metadata.substr(0, metadata_bytes(type));
    metadata.remove_prefix(own.size());
    const WireColumn wire{static_cast<uint8_t>(type), static_cast<uint16_t>(little_endian(own))};
    columns.push_back(wire.type == kChar ? unfold_char(wire) : wire);
  }
  return columns;
}

RowDecoder::RowDecoder(const Table& table) : table_(table), rows_(table) {}

void RowDecoder::check_map(const TableMap& map) {
  const size_t known = table_.columns.size();
  const auto is_hash = [&](WireColumn wire) { return table_.has_hash_keys && wire.type == kInt8; };
  if (map.columns.size() < known || !std::ranges::all_of(std::span(map.columns).subspan(known), is_hash)) {
    throw Error(ErrorCode::METADATA_MISMATCH, "The binlog has {} columns for the table, not {}.", map.columns.size(),
                known);
  }
  for (size_t i = 0; i < known; ++i) {
    if (is_laid_out_as(table_.columns[i].type, map.columns[i])) continue;
    throw Error(ErrorCode::METADATA_MISMATCH, "The binlog has another type, number {}, for the column {}.",
                map.columns[i].type, backquote(table_.columns[i].name));
  }
  wire_ = map.columns;
  extents_.clear();
  for (const WireColumn wire : wire_) {
    extents_.push_back(fixed_bytes(wire) > 0 ? Extent{fixed_bytes(wire)} : Extent{length_bytes(wire), true});
  }
  before_.resize(wire_.size());
  after_.resize(wire_.size());
}

void RowDecoder::decode(const TableMap& map, const RowsEvent& event) {
  using Action = RowsEvent::Action;
  if (!event.is_complete) {
    throw Error(
        ErrorCode::ILLEGAL_MYSQL_VARIABLE,
        "The binlog has only a part of a changed row. Every session of the source needs binlog_row_image = FULL "
        "and an empty binlog_row_value_options.");
  }
  if (wire_.empty() || map.columns != wire_) check_map(map);
  const auto has_changed = [&](size_t column) { return before_[column] != after_[column]; };
  for (ByteReader in(event.images); !in.at_end();) {
    if (event.action == Action::update) read_image(in, before_);
    read_image(in, after_);
    if (event.action == Action::update && std::ranges::any_of(table_.key, has_changed)) append(before_, -1);
    append(after_, event.action == Action::remove ? -1 : 1);
  }
}

void RowDecoder::read_image(ByteReader& in, Image& image) const {
  const std::string_view nulls = in.bytes((wire_.size() + 7) / 8);
  for (size_t i = 0; i < extents_.size(); ++i) {
    if (has_bit(nulls, i)) {
      image[i] = {};
      continue;
    }
    const auto [bytes, is_of_length] = extents_[i];
    image[i] = in.bytes(is_of_length ? little_endian(in.bytes(bytes)) : bytes);
  }
}

void RowDecoder::append(const Image& image, int8_t sign) {
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    image[i].data() ? append_value(image[i], wire_[i], rows_.column(i)) : rows_.column(i).append_null();
  }
  signs_.append(sign);
}

void RowDecoder::append_value(std::string_view bytes, WireColumn wire, ColumnBuilder& into) {
  constexpr uint64_t kFirstYear = 1900;
  const ColumnType& type = into.column().type;
  switch (type.kind) {
    case Kind::integer: return into.append_integer(read_integer(bytes, type.is_unsigned));
    case Kind::float32: return into.values().append(load_unaligned<float>(bytes.data()));
    case Kind::float64: return into.values().append(load_unaligned<double>(bytes.data()));
    case Kind::decimal:
      if (type.length <= kMostDecimalDigits) return into.append_decimal(unpack_decimal(bytes, type.length, type.scale));
      return into.append_text(decimal_text(bytes, type.length, type.scale));
    case Kind::bit: return into.append_integer(big_endian(bytes));
    case Kind::set: return into.append_set(little_endian(bytes));
    case Kind::enumeration: return into.append_member(little_endian(bytes));
    case Kind::year: return into.append_integer(bytes[0] == 0 ? 0 : kFirstYear + little_endian(bytes));
    case Kind::time: return into.append_integer(unpack_time(bytes, wire.type));
    case Kind::timestamp: return into.append_instant(unpack_timestamp(bytes, wire.type));
    case Kind::date:
    case Kind::datetime: {
      const auto [date, microseconds] = unpack_date(bytes, wire.type);
      return into.append_date(date, microseconds);
    }
    case Kind::fixed_text:
    case Kind::text:
    case Kind::json:
      if (wire.type != kJson) return into.append_bytes(bytes);
      text_.clear();
      append_json_text(bytes, text_);
      return into.append_bytes(text_);
    case Kind::inet4: return into.append_integer(static_cast<uint64_t>(padded_big_endian(bytes, 4)));
    case Kind::inet6:
    case Kind::uuid: return into.values().append(padded_big_endian(bytes, sizeof(UInt128)));
  }
}

Chunk RowDecoder::finish() {
  Chunk chunk = rows_.finish();
  chunk.columns.push_back(signs_.finish());
  return chunk;
}

}  // namespace varve::mysql
