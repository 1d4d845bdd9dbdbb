#include "expr/value_index.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstring>

#include "core/hash.h"
#include "core/memory/budget.h"
#include "core/types/dispatch.h"
#include "core/vector/binary.h"
#include "core/vector/builder.h"

namespace varve {
namespace {

struct KeyHash {
  size_t operator()(uint64_t word) const { return word; }  // The table mixes it.
  size_t operator()(UInt128 words) const { return mix_hash(mix_hash(0, words >> 64), static_cast<uint64_t>(words)); }
  size_t operator()(const StringRef& text) const { return hash_string(text); }
};

// A value's key is its bytes as write_binary() gives them, in one or two words if they always fit. A string is its own.
enum class KeyKind : uint8_t { word, two_words, string, serialized };

// Of the values in write_binary()'s form, if all have the same. Otherwise 0.
size_t packed_width(const Type& type) {
  if (type.id() != TypeId::tuple) return type.is_fixed_width() ? type.width() : 0;
  size_t width = 0;
  for (const Type& field : type.fields()) {
    if (field.is_nullable() || packed_width(field) == 0) return 0;
    width += packed_width(field);
  }
  return width;
}

KeyKind key_kind(const Type& type) {
  const size_t width = packed_width(type);
  if (width > 0 && width <= sizeof(UInt128)) return width <= sizeof(uint64_t) ? KeyKind::word : KeyKind::two_words;
  return type.physical() == Physical::string ? KeyKind::string : KeyKind::serialized;
}

// Writes the values `stride` bytes apart, a field at a time. Returns the place after the first one.
char* pack(const Vector& values, char* out, size_t stride) {
  if (values.type().id() == TypeId::tuple) {
    for (const Vector& field : values.fields()) out = pack(field.flatten(), out, stride);
    return out;
  }
  dispatch_width(values.type().width(), [&]<typename T>() {
    const std::span<const T> from = values.values<T>();
    for (size_t row = 0; row < from.size(); ++row) std::memcpy(out + row * stride, &from[row], sizeof(T));
  });
  return out + values.type().width();
}

template <typename Key>
std::vector<Key> packed_keys(const Vector& values) {
  std::vector<Key> keys(values.size());
  if (!keys.empty()) pack(values, reinterpret_cast<char*>(keys.data()), sizeof(Key));
  return keys;
}

}  // namespace

struct ValueIndex::Tables {
  Type type;
  boost::unordered_flat_map<uint64_t, uint32_t, KeyHash> words;
  boost::unordered_flat_map<UInt128, uint32_t, KeyHash> wide;
  boost::unordered_flat_map<StringRef, uint32_t, KeyHash> strings;
  Arena arena;
  Reservation reservation;
  uint32_t null_number = kAbsent;
  uint32_t size = 0;

  // Calls `number_of` with each row's key, or with nullptr for NULL.
  template <typename NumberOf>
  std::vector<uint32_t> number_rows(const Vector& values, const NumberOf& number_of) const {
    std::vector<uint32_t> numbers(values.size());
    const uint8_t* nulls = values.nulls();
    const auto fill = [&](const auto& key_at) {
      for (size_t row = 0; row < numbers.size(); ++row) {
        numbers[row] = nulls && nulls[row] ? number_of(nullptr) : number_of(key_at(row));
      }
    };
    switch (key_kind(type)) {
      case KeyKind::word: fill([keys = packed_keys<uint64_t>(values)](size_t row) { return keys[row]; }); break;
      case KeyKind::two_words: fill([keys = packed_keys<UInt128>(values)](size_t row) { return keys[row]; }); break;
      case KeyKind::string: fill([keys = values.values<StringRef>()](size_t row) { return keys[row]; }); break;
      case KeyKind::serialized: {
        const Vector present = values.with_type(type.plain());
        std::string bytes;
        fill([&](size_t row) {
          bytes.clear();
          ByteWriter writer(bytes);
          write_binary(present, row, writer);
          return StringRef(bytes);
        });
      }
    }
    return numbers;
  }

  static uint32_t look_up(const auto& table, const auto& key) {
    const auto found = table.find(key);
    return found == table.end() ? kAbsent : found->second;
  }
  uint32_t find(std::nullptr_t) const { return null_number; }
  uint32_t find(uint64_t word) const { return look_up(words, word); }
  uint32_t find(UInt128 two_words) const { return look_up(wide, two_words); }
  uint32_t find(const StringRef& text) const { return look_up(strings, text); }

  void add(std::nullptr_t) { null_number = size; }
  void add(uint64_t word) { words.emplace(word, size); }
  void add(UInt128 two_words) { wide.emplace(two_words, size); }
  void add(const StringRef& text) { strings.emplace(arena.store(text.view()), size); }
};

ValueIndex::ValueIndex(const Type& type) : tables_(std::make_unique<Tables>()) { tables_->type = type; }
ValueIndex::~ValueIndex() = default;

size_t ValueIndex::size() const { return tables_->size; }

std::vector<uint32_t> ValueIndex::insert(const Vector& values) {
  Tables& tables = *tables_;
  std::vector<uint32_t> numbers = tables.number_rows(values, [&](const auto& key) {
    const uint32_t known = tables.find(key);
    if (known != kAbsent) return known;
    tables.add(key);
    return tables.size++;
  });
  const auto bytes_of = [](const auto& table) { return table.bucket_count() * sizeof(*table.begin()); };
  tables.reservation.resize(bytes_of(tables.words) + bytes_of(tables.wide) + bytes_of(tables.strings));
  return numbers;
}

std::vector<uint32_t> ValueIndex::find(const Vector& values) const {
  return tables_->number_rows(values, [&](const auto& key) { return tables_->find(key); });
}

Vector ValueIndex::values() const {
  const Tables& tables = *tables_;
  const Type plain = tables.type.plain();
  VectorBuilder unordered(plain, size());
  std::vector<uint32_t> row_of_number(size());
  const bool holds_strings = key_kind(plain) == KeyKind::string;
  const auto append = [&](std::string_view key, uint32_t number) {
    row_of_number[number] = unordered.size();
    if (holds_strings) return unordered.append_string(key);
    ByteReader reader(key);
    read_binary(reader, unordered);
  };
  for (const auto& [key, number] : tables.words) append({reinterpret_cast<const char*>(&key), sizeof(key)}, number);
  for (const auto& [key, number] : tables.wide) append({reinterpret_cast<const char*>(&key), sizeof(key)}, number);
  for (const auto& [key, number] : tables.strings) append(key.view(), number);
  if (tables.null_number == kAbsent) return unordered.finish().take(row_of_number).with_type(tables.type);

  unordered.append_default();  // Gives the NULL a row to point at.
  Vector ordered = unordered.finish().take(row_of_number);
  const Buffer nulls = Buffer::zeroed(size());
  nulls.as<uint8_t>()[tables.null_number] = 1;
  ordered.set_nulls(nulls);
  return ordered;
}

}  // namespace varve
