// Reads a block of the Native format. Nothing is allocated for a count before the bytes that it counts have arrived.
#include <algorithm>

#include "core/text/strings.h"
#include "core/types/dispatch.h"
#include "core/vector/builder.h"
#include "formats/binary/header.h"
#include "formats/binary/native_block.h"
#include "formats/binary/wire_order.h"

namespace varve {
namespace {

[[noreturn]] void fail_layout(std::string_view fault) {
  throw Error(ErrorCode::INCORRECT_DATA, "The data is not in the Native format: {}", fault);
}

size_t checked_count(uint64_t count) {
  if (count <= INT32_MAX) return count;
  throw Error(ErrorCode::TOO_LARGE_ARRAY_SIZE,
              "A Native block claims {} values in one column, and the limit is {}. Send smaller blocks", count,
              INT32_MAX);
}

Vector read_strings(BufferedInput& in, const Type& type, size_t rows) {
  VectorBuilder strings(type, std::min(rows, kVectorRows));
  const size_t fixed_length = type.fixed_length();
  for (size_t row = 0; row < rows; ++row) strings.append_string(fixed_length ? in.bytes(fixed_length) : in.string());
  return strings.finish();
}

Vector read_scalars(BufferedInput& in, const Type& type, size_t rows) {
  if (type.physical() == Physical::string) return read_strings(in, type, rows);
  Vector numbers = Vector::wrap(type, in.copy(rows * type.width()), rows);
  if (type.id() == TypeId::nothing) std::ranges::fill(numbers.mutable_values<uint8_t>(), 0);
  if (type.physical() == Physical::u128) {
    for (UInt128& value : numbers.mutable_values<UInt128>()) value = swap_wire_order(type.id(), value);
  }
  return numbers;
}

// Empty if no row is NULL.
Buffer read_null_flags(BufferedInput& in, size_t rows) {
  const Buffer flags = in.copy(rows);
  uint8_t any = 0;
  for (uint8_t& flag : std::span(flags.as<uint8_t>(), rows)) {
    flag = flag != 0;
    any |= flag;
  }
  return any ? flags : Buffer();
}

Buffer read_codes(BufferedInput& in, size_t width, size_t rows, size_t entries) {
  const Buffer given = in.copy(rows * width);
  Buffer codes = Buffer::allocate_for<uint32_t>(rows);
  dispatch_width(width, [&]<typename Code>() {
    const std::span<const Code> numbers(given.as<const Code>(), rows);
    if (std::ranges::max(numbers) >= entries) fail_layout("a code lies outside its dictionary");
    std::ranges::copy(numbers, codes.as<uint32_t>());
  });
  return codes;
}

Vector read_dictionary(BufferedInput& in, const Type& type, size_t rows) {
  const auto flags = in.fixed<uint64_t>();
  const uint64_t code_width = flags & native::kCodeWidthMask;
  if (code_width > 3 || (flags & native::kSharesDictionary) || !(flags & native::kHasDictionary)) {
    fail_layout("a LowCardinality column has no dictionary of its own");
  }
  Vector entries = read_scalars(in, type, checked_count(in.fixed<uint64_t>()));
  if (in.fixed<uint64_t>() != rows) fail_layout("a LowCardinality column has not one code for each row");
  const Buffer codes = read_codes(in, size_t{1} << code_width, rows, entries.size());
  if (type.is_nullable()) {
    const Buffer nulls = Buffer::zeroed(entries.size());
    nulls.data()[0] = 1;
    entries.set_nulls(nulls);
  }
  return entries.take({codes.as<const uint32_t>(), rows});
}

Vector read_values(BufferedInput& in, const Type& type, size_t rows);

Vector read_arrays(BufferedInput& in, const Type& type, size_t rows) {
  const Buffer given = in.copy(rows * sizeof(uint64_t));
  const std::span<const uint64_t> ends(given.as<const uint64_t>(), rows);
  if (!std::ranges::is_sorted(ends)) fail_layout("an array ends before it starts");
  const Buffer offsets = Buffer::allocate_for<uint32_t>(rows + 1);
  offsets.as<uint32_t>()[0] = 0;
  std::ranges::copy(ends, offsets.as<uint32_t>() + 1);
  return Vector::array(type, offsets, read_values(in, type.element(), checked_count(ends.back())), rows);
}

Vector read_tuples(BufferedInput& in, const Type& type, size_t rows) {
  if (type.fields().empty()) in.copy(rows);
  std::vector<Vector> fields;
  for (const Type& field : type.fields()) fields.push_back(read_values(in, field, rows));
  return Vector::tuple(type, std::move(fields), rows);
}

Vector read_values(BufferedInput& in, const Type& type, size_t rows) {
  if (rows == 0) return VectorBuilder(type).finish();
  if (type.is_low_cardinality()) return read_dictionary(in, type, rows);
  if (type.physical() == Physical::array) return read_arrays(in, type, rows);
  if (type.physical() == Physical::tuple) return read_tuples(in, type, rows);
  if (!type.is_nullable()) return read_scalars(in, type, rows);
  Buffer nulls = read_null_flags(in, rows);
  Vector values = read_scalars(in, type, rows);
  values.set_nulls(std::move(nulls));
  return values;
}

Vector read_column(BufferedInput& in, const Type& type, size_t rows) {
  for (size_t left = rows == 0 ? 0 : native::count_dictionaries(type); left > 0; --left) {
    if (in.fixed<uint64_t>() != native::kDictionaryVersion) fail_layout("a LowCardinality column has a wrong version");
  }
  return read_values(in, type, rows);
}

}  // namespace

NativeBlock read_native_block(BufferedInput& in) {
  const size_t columns = read_column_count(in);
  NativeBlock block{.chunk = {.rows = checked_count(in.varint())}};
  for (size_t i = 0; i < columns; ++i) {
    Column& column = block.columns.emplace_back(Column{.name = read_column_name(in)});
    try {
      column.type = read_column_type(in);
      block.chunk.columns.push_back(read_column(in, column.type, block.chunk.rows));
    } catch (Error& error) {
      error.add_place("In column " + backquote_if_needed(column.name));
      throw;
    }
  }
  return block;
}

}  // namespace varve
