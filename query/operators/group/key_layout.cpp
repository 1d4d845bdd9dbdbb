#include "query/operators/group/key_layout.h"

#include <algorithm>

#include "core/types/dispatch.h"
#include "core/vector/binary.h"

namespace varve {
namespace {

Vector serialize_rows(const Vector& nested) {
  VectorBuilder strings(TypeId::string, nested.size());
  std::string bytes;
  ByteWriter out(bytes);
  for (size_t row = 0; row < nested.size(); ++row) {
    bytes.clear();
    write_binary(nested, row, out);
    strings.append_string(bytes);
  }
  return strings.finish();
}

Vector deserialize_rows(const Vector& strings, const Type& type) {
  VectorBuilder nested(type, strings.size());
  for (const StringRef& bytes : strings.values<StringRef>()) {
    ByteReader in(bytes.view());
    read_binary(in, nested);
  }
  return nested.finish();
}

// Writes each row's value at `to`, `stride` bytes after the last.
void scatter(const Vector& column, char* to, size_t stride) {
  dispatch_width(column.type().width(), [&]<typename T>() {
    const T* values = column.base().values<T>().data();
    const size_t rows = column.size();
    if (column.is_flat()) {
      for (size_t row = 0; row < rows; ++row) std::memcpy(to + row * stride, values + row, sizeof(T));
    } else if (column.is_dictionary()) {
      const uint32_t* codes = column.codes().data();
      for (size_t row = 0; row < rows; ++row) std::memcpy(to + row * stride, values + codes[row], sizeof(T));
    } else {
      for (size_t row = 0; row < rows; ++row) std::memcpy(to + row * stride, values, sizeof(T));
    }
  });
}

Buffer gather(std::span<char* const> groups, size_t offset, size_t width) {
  Buffer values = Buffer::allocate(groups.size() * width);
  dispatch_width(width, [&]<typename T>() {
    T* to = values.as<T>();
    for (size_t row = 0; row < groups.size(); ++row) to[row] = load_unaligned<T>(groups[row] + offset);
  });
  return values;
}

}  // namespace

KeyLayout::KeyLayout(const std::vector<Type>& types) {
  shape_.strings = std::ranges::count_if(types, [](const Type& type) { return !type.is_fixed_width(); });
  size_t bytes = shape_.strings > 0 ? sizeof(uint64_t) : 0;
  for (const Type& type : types) {
    Field& field = fields_.emplace_back(Field{type, bytes});
    if (type.is_fixed_width()) bytes += type.width();
    if (type.is_nullable()) field.null_offset = bytes++;
  }
  shape_.plain_words = std::max<size_t>(1, (bytes + 7) / 8);

  bytes = shape_.plain_words * sizeof(uint64_t);
  for (Field& field : fields_) {
    if (field.type.is_fixed_width()) continue;
    field.offset = bytes;
    bytes += sizeof(StringRef);
  }
}

void KeyLayout::pack(std::span<const Vector> keys, size_t rows, PackedKeys& packed) const {
  packed.words.resize(rows * shape_.words());
  std::ranges::fill(packed.words, 0);
  packed.strings.clear();
  char* const start = reinterpret_cast<char*>(packed.words.data());
  const size_t stride = shape_.words() * sizeof(uint64_t);

  for (size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    const Vector& column = field.type.is_nested() ? packed.strings.emplace_back(serialize_rows(keys[i])) : keys[i];
    scatter(column, start + field.offset, stride);
    if (!column.base().nulls()) continue;
    for (size_t row = 0; row < rows; ++row) {
      if (!column.is_null(row)) continue;
      std::memset(start + row * stride + field.offset, 0, field.type.width());
      start[row * stride + field.null_offset] = 1;
    }
  }
  hash_keys(rows, packed);
}

void KeyLayout::hash_keys(size_t rows, PackedKeys& packed) const {
  packed.hashes.resize(rows);
  const KeyShape shape = shape_;
  uint64_t* const hashes = packed.hashes.data();
  uint64_t* key = packed.words.data();
  if (shape.strings == 0) {
    for (size_t row = 0; row < rows; ++row, key += shape.plain_words) hashes[row] = shape.hash(key);
    return;
  }
  for (size_t row = 0; row < rows; ++row, key += shape.words()) {
    uint64_t hash = hash_string(shape.strings_of(key)[0]);
    for (size_t i = 1; i < shape.plain_words; ++i) hash = mix_hash(hash, key[i]);
    // Mixing first keeps (a, b) apart from (b, a), and (a, a) apart from (b, b).
    for (size_t i = 1; i < shape.strings; ++i)
      hash = mix_hash(mix_hash(hash, i), hash_string(shape.strings_of(key)[i]));
    hashes[row] = key[0] = hash;
  }
}

std::vector<Vector> KeyLayout::unpack(std::span<char* const> groups, const std::shared_ptr<const void>& owner) const {
  std::vector<Vector> columns;
  for (const Field& field : fields_) {
    const Type stored = field.type.is_nested() ? TypeId::string : field.type;
    Vector column = Vector::wrap(stored, gather(groups, field.offset, stored.width()), groups.size());
    if (!stored.is_fixed_width()) column.keep_alive(owner);
    if (stored.is_nullable()) column.set_nulls(gather(groups, field.null_offset, 1));
    columns.push_back(field.type.is_nested() ? deserialize_rows(column, field.type) : std::move(column));
  }
  return columns;
}

}  // namespace varve
