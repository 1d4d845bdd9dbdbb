// Writes a block of the Native format.
#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "core/types/dispatch.h"
#include "expr/evaluation/masks.h"
#include "formats/binary/native_block.h"
#include "formats/binary/wire_order.h"

namespace varve {
namespace {

constexpr uint64_t kVersionWithSerializationKind = 54454;
constexpr uint64_t kVersionWithLateBuckets = 54480;
constexpr char kEmptyValue = '0';  // Stands for each value of Nothing and of Tuple().

// Makes room at the end of `out`.
char* extend(std::string& out, size_t bytes) {
  out.resize(out.size() + bytes);
  return out.data() + out.size() - bytes;
}

void write_strings(const Type& type, const Vector& values, std::string& out) {
  const std::span<const StringRef> strings = values.values<StringRef>();
  const uint8_t* nulls = values.nulls();
  const size_t fixed_length = type.fixed_length();
  ByteWriter writer(out);
  for (size_t row = 0; row < strings.size(); ++row) {
    const std::string_view text = nulls && nulls[row] ? "" : strings[row].view();
    if (fixed_length > 0) {
      text.copy(extend(out, fixed_length), fixed_length);
    } else {
      writer.string(text);
    }
  }
}

// A NULL gets zeros, because clients convert the value under it too.
void write_numbers(const Type& type, const Vector& values, std::string& out) {
  const size_t width = type.width();
  const size_t start = out.size();
  out.append(values.data().data(), values.size() * width);
  char* const written = out.data() + start;
  for (size_t row = 0; width == sizeof(UInt128) && row < values.size(); ++row) {
    const UInt128 value = swap_wire_order(type.id(), values.values<UInt128>()[row]);
    std::memcpy(written + row * width, &value, sizeof(value));
  }
  for (size_t row = 0; values.nulls() && row < values.size(); ++row) {
    if (values.nulls()[row]) std::memset(written + row * width, 0, width);
  }
}

void write_scalars(const Type& type, const Vector& values, std::string& out) {
  if (type.id() == TypeId::nothing) {
    out.append(values.size(), kEmptyValue);
  } else if (type.physical() == Physical::string) {
    write_strings(type, values, out);
  } else {
    write_numbers(type, values, out);
  }
}

template <typename Code, typename Number>
void write_as(std::span<const Number> numbers, std::string& out) {
  char* const written = extend(out, numbers.size() * sizeof(Code));
  for (size_t i = 0; i < numbers.size(); ++i) {
    const auto code = static_cast<Code>(numbers[i]);
    std::memcpy(written + i * sizeof(Code), &code, sizeof(Code));
  }
}

std::string_view bytes_of(const Vector& values, size_t row, size_t width) {
  if (values.type().physical() == Physical::string) return values.values<StringRef>()[row].view();
  return {values.data().data() + row * width, width};
}

// The dictionary starts with a place for NULL, if the type has it, and then the type's default.
void write_dictionary(const Type& type, const Vector& values, std::string& out) {
  const Type plain = type.plain();
  const size_t width = plain.width();
  const Vector defaults = default_vector(plain, type.is_nullable() ? 2 : 1);
  boost::unordered_flat_map<std::string_view, uint32_t> known{{bytes_of(defaults, 0, width), defaults.size() - 1}};
  std::vector<uint32_t> first_rows;
  std::vector<uint32_t> codes(values.size());
  for (size_t row = 0; row < values.size(); ++row) {
    if (values.nulls() && values.nulls()[row]) continue;
    const auto [entry, is_new] = known.try_emplace(bytes_of(values, row, width), defaults.size() + first_rows.size());
    if (is_new) first_rows.push_back(row);
    codes[row] = entry->second;
  }

  const size_t entries = defaults.size() + first_rows.size();
  const uint64_t code_width = (entries > UINT8_MAX) + (entries > UINT16_MAX);
  ByteWriter writer(out);
  writer.fixed<uint64_t>(native::kHasDictionary | native::kReplacesDictionary | code_width);
  writer.fixed<uint64_t>(entries);
  write_scalars(plain, defaults, out);
  write_scalars(plain, values.take(first_rows), out);
  writer.fixed<uint64_t>(codes.size());
  dispatch_width(size_t{1} << code_width, [&]<typename Code>() { write_as<Code, uint32_t>(codes, out); });
}

void write_null_flags(const Type& type, const Vector& values, std::string& out) {
  if (values.nulls()) {
    out.append(values.null_buffer().data(), values.size());
  } else {
    out.append(values.size(), type.id() == TypeId::nothing ? '\1' : '\0');
  }
}

// `values` are flat.
void write_values(const Type& type, const Vector& values, std::string& out) {
  if (values.size() == 0) return;
  if (type.is_low_cardinality()) return write_dictionary(type, values, out);
  if (type.is_nullable()) write_null_flags(type, values, out);
  if (!type.is_nested()) return write_scalars(type, values, out);
  if (type.physical() == Physical::array) {
    write_as<uint64_t>(values.offsets().subspan(1), out);
    return write_values(type.element(), values.elements(), out);
  }
  if (type.fields().empty()) out.append(values.size(), kEmptyValue);
  for (size_t i = 0; i < type.fields().size(); ++i) write_values(type.fields()[i], values.fields()[i], out);
}

// Numbered fields, which say that the block is no overflow and belongs to no bucket, and then a zero.
void write_block_info(uint64_t protocol_version, ByteWriter& out) {
  out.varint(1);
  out.fixed<uint8_t>(0);
  out.varint(2);
  out.fixed<int32_t>(-1);
  if (protocol_version >= kVersionWithLateBuckets) {
    out.varint(3);
    out.varint(0);
  }
  out.varint(0);
}

}  // namespace

size_t native::count_dictionaries(const Type& type) {
  if (!type.is_nested()) return type.is_low_cardinality();
  if (type.physical() == Physical::array) return count_dictionaries(type.element());
  size_t count = 0;
  for (const Type& field : type.fields()) count += count_dictionaries(field);
  return count;
}

void write_native_block(const Columns& columns, const Chunk& chunk, std::string& out, uint64_t protocol_version) {
  ByteWriter writer(out);
  if (protocol_version > 0) write_block_info(protocol_version, writer);
  writer.varint(columns.size());
  writer.varint(chunk.rows);
  for (size_t i = 0; i < columns.size(); ++i) {
    const Type& type = columns[i].type;
    writer.string(columns[i].name);
    writer.string(type.name());
    if (protocol_version >= kVersionWithSerializationKind) writer.fixed<uint8_t>(0);
    if (chunk.rows == 0) continue;
    for (size_t left = native::count_dictionaries(type); left > 0; --left) writer.fixed(native::kDictionaryVersion);
    write_values(type, chunk.columns[i].flatten(), out);
  }
}

}  // namespace varve
