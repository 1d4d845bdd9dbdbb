#include "formats/arrow/import_scalars.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/float16.h>

#include <algorithm>
#include <array>

#include "core/text/write.h"
#include "core/time/calendar.h"
#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"
#include "formats/arrow/import_types.h"
#include "formats/binary/valid_values.h"
#include "formats/binary/wire_order.h"

namespace varve {
namespace {

using Id = arrow::Type;

Buffer unpack_bits(const ArrowRows& rows, size_t buffer, bool inverted) {
  const auto* bits = reinterpret_cast<const uint8_t*>(rows.bytes(buffer));
  Buffer bytes = Buffer::allocate(rows.count);
  const int64_t first = rows.position(0);
  for (size_t row = 0; row < rows.count; ++row)
    bytes.data()[row] = arrow::bit_util::GetBit(bits, first + row) != inverted;
  return bytes;
}

Vector copy_values(const ArrowRows& rows, const Type& type) {
  const size_t width = type.width();
  return Vector::wrap(type, Buffer::copy_of({rows.bytes(1) + rows.position(0) * width, rows.count * width}),
                      rows.count);
}

template <typename T, typename Read>
Vector map_rows(const ArrowRows& rows, const Type& type, const Read& read) {
  Vector result = Vector::allocate(type, rows.count);
  const std::span<T> values = result.mutable_values<T>();
  for (size_t row = 0; row < values.size(); ++row) values[row] = read(row);
  return result;
}

// The strings stay in Arrow's buffers.
template <typename Read>
Vector map_strings(const ArrowRows& rows, const Read& read) {
  Vector result = map_rows<StringRef>(rows, TypeId::string, [&](size_t row) {
    const std::string_view text = read(row);
    if (text.size() <= StringRef::kMaxBytes) return StringRef(text);
    throw CastError(Error(ErrorCode::TOO_LARGE_STRING_SIZE, "The string is longer than 1 GiB. Shorten it"), row);
  });
  result.keep_alive(std::make_shared<arrow::BufferVector>(rows.data.buffers));
  return result;
}

std::string_view whole_buffer(const ArrowRows& rows, size_t index) {
  if (index >= rows.data.buffers.size()) refuse_damaged_array();
  return rows.data.buffers[index] ? std::string_view(*rows.data.buffers[index]) : std::string_view();
}

std::string_view checked_slice(std::string_view bytes, int64_t begin, int64_t end) {
  if (begin < 0 || end < begin || end > std::ssize(bytes)) refuse_damaged_array();
  return {bytes.data() + begin, static_cast<size_t>(end - begin)};
}

template <typename Offset>
Vector read_strings(const ArrowRows& rows) {
  const std::string_view bytes = whole_buffer(rows, 2);
  return map_strings(rows,
                     [&](size_t row) { return checked_slice(bytes, rows.at<Offset>(row), rows.at<Offset>(row + 1)); });
}

Vector read_string_views(const ArrowRows& rows) {
  using View = arrow::BinaryViewType::c_type;
  const Buffer nulls = rows.nulls();
  return map_strings(rows, [&](size_t row) -> std::string_view {
    if (nulls && nulls.as<bool>()[row]) return {};
    const auto view = rows.at<View>(row);
    if (view.is_inline()) {
      const char* inside = rows.bytes(1) + rows.position(row) * sizeof(View) + sizeof(view.inlined.size);
      return checked_slice({inside, arrow::BinaryViewType::kInlineSize}, 0, view.size());
    }
    const std::string_view bytes = whole_buffer(rows, size_t{2} + static_cast<uint32_t>(view.ref.buffer_index));
    return checked_slice(bytes, view.ref.offset, int64_t{view.ref.offset} + view.size());
  });
}

// Sixteen bytes may be a number or an address, which only the target can tell.
Vector read_fixed_binary(const ArrowRows& rows, size_t width, const Type& target) {
  const bool is_number = width == sizeof(UInt128) && target.is_fixed_width() && target.width() == width;
  if (is_number && target.is_integer()) return copy_values(rows, target.plain());
  if (is_number && target.id() != TypeId::decimal) {
    return map_rows<UInt128>(rows, target.plain(),
                             [&](size_t row) { return swap_wire_order(TypeId::ipv6, rows.at<UInt128>(row)); });
  }
  return map_strings(rows,
                     [&](size_t row) { return std::string_view(rows.bytes(1) + rows.position(row) * width, width); });
}

// One that needs more than 128 bits becomes the largest value, which no Decimal holds.
Vector read_wide_decimals(const ArrowRows& rows, unsigned scale) {
  return map_rows<Int128>(rows, decimal_of_width(sizeof(Int128), scale), [&](size_t row) {
    const auto [low, high] = rows.at<std::array<Int128, 2>>(row);
    return high == (low < 0 ? -1 : 0) ? low : std::numeric_limits<Int128>::max();
  });
}

// In a type of their own, without NULLs and without any check of their range.
Vector read_values(const ArrowRows& rows, const Type& target) {
  const arrow::DataType& stored = storage_of(rows.data.type);
  const Type type = import_type(*rows.data.type);
  if (rows.count == 0) return default_vector(type, 0);
  switch (stored.id()) {
    case Id::NA: return default_vector(type, rows.count);
    case Id::BOOL: return Vector::wrap(type, unpack_bits(rows, 1, false), rows.count);
    case Id::HALF_FLOAT:
      return map_rows<float>(
          rows, type, [&](size_t row) { return arrow::util::Float16::FromBits(rows.at<uint16_t>(row)).ToFloat(); });
    case Id::STRING:
    case Id::BINARY: return read_strings<int32_t>(rows);
    case Id::LARGE_STRING:
    case Id::LARGE_BINARY: return read_strings<int64_t>(rows);
    case Id::STRING_VIEW:
    case Id::BINARY_VIEW: return read_string_views(rows);
    case Id::FIXED_SIZE_BINARY:
      return read_fixed_binary(rows, stored.byte_width(), type.id() == TypeId::uuid ? type : target);
    case Id::TIME32: return map_rows<int64_t>(rows, type, [&](size_t row) { return rows.at<int32_t>(row); });
    case Id::DECIMAL32:
    case Id::DECIMAL64:
    case Id::DECIMAL128: return copy_values(rows, decimal_of_width(stored.byte_width(), type.scale()));
    case Id::DECIMAL256: return read_wide_decimals(rows, type.scale());
    case Id::DICTIONARY: refuse_damaged_array();
    default: return copy_values(rows, type);
  }
}

// The rows that a cast to `target` would take on trust, although they mean nothing in it.
Buffer find_impossible(const Vector& values, const Type& target) {
  const Type& type = values.type();
  if (type.id() == TypeId::date32) {
    if (target.id() == TypeId::date32) return outside_range(values, kFirstDay, kLastDay);
    return outside_range(values, day_of_seconds(kFirstSecond), day_of_seconds(kLastSecond));
  }
  if (type.id() == TypeId::datetime64) {
    const Int128 ticks = power_of_ten(type.scale());
    return outside_range(values, kFirstSecond * ticks, (kLastSecond + 1) * ticks - 1);
  }
  if (type.id() == TypeId::decimal) {
    const Int128 most = power_of_ten(type.precision()) - 1;
    return outside_range(values, -most, most);
  }
  return type.is_integer() && target.id() == TypeId::boolean ? outside_range(values, 0, 1) : Buffer();
}

void require_possible(const Vector& values, const Type& target) {
  const Buffer impossible = find_impossible(values, target);
  if (impossible && values.nulls()) mask_and_not(impossible, values.null_buffer(), values.size());
  const size_t row = first_set(impossible, values.size());
  if (row == values.size()) return;
  throw CastError(Error(ErrorCode::VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE,
                        "The value {} does not fit the type {}. Use a wider type, or correct the value",
                        to_sql_literal(values.type(), values.value(row)), target.plain().name()),
                  row);
}

}  // namespace

Buffer ArrowRows::nulls() const {
  if (data.type->id() == Id::NA) return filled_mask(true, count);
  if (data.null_count == 0 || data.buffers.empty() || !data.buffers[0]) return {};
  const Buffer mask = unpack_bits(*this, 0, true);
  return first_set(mask, count) < count ? mask : Buffer();
}

void refuse_damaged_array() {
  throw Error(ErrorCode::INCORRECT_DATA, "An offset or an index points outside its data. The file is damaged");
}

Vector ScalarImporter::import(const ArrowRows& rows, const Type& target, const Buffer& nulls) {
  if (rows.count == 0) return default_vector(target, 0);  // Its buffers may be missing.
  const bool has_dictionary = rows.data.type->id() == Id::DICTIONARY;
  Vector values = has_dictionary ? look_up(rows, target, nulls) : read_values(rows, target);
  if (nulls) values.set_nulls(either_mask(nulls, values.null_buffer(), rows.count));
  require_possible(values, target);
  values = cast(values, target, CastMode::checked);
  if (target.id() == TypeId::aggregate_function) require_valid_values(values);
  return values;
}

Vector ScalarImporter::look_up(const ArrowRows& codes, const Type& target, const Buffer& nulls) {
  const auto& type = static_cast<const arrow::DictionaryType&>(*codes.data.type);
  KnownDictionary& known = dictionaries_[&type];
  if (known.source != codes.data.dictionary) {
    import_type(type);  // Refuses nested entries.
    const ArrowRows entries{*codes.data.dictionary, 0, static_cast<size_t>(codes.data.dictionary->length)};
    known = {codes.data.dictionary, read_values(entries, target)};
    if (const Buffer null_entries = entries.nulls()) known.entries.set_nulls(null_entries);
  }
  const Vector wide = wrap_numbers(copy_values(codes, import_type(*type.index_type())), TypeId::uint64);
  std::vector<uint32_t> positions(codes.count);
  for (size_t row = 0; row < codes.count; ++row) {
    if (nulls && nulls.as<bool>()[row]) continue;
    if (wide.values<uint64_t>()[row] >= known.entries.size()) refuse_damaged_array();
    positions[row] = wide.values<uint64_t>()[row];
  }
  return known.entries.size() == 0 ? default_vector(known.entries.type(), codes.count) : known.entries.take(positions);
}

}  // namespace varve
