#include "expr/value_index.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/hash.h"
#include "core/memory/budget.h"
#include "core/types/dispatch.h"
#include "core/vector/binary.h"
#include "core/vector/builder.h"

namespace varve {
namespace {

struct KeyHash {
  size_t operator()(uint64_t word) const { return word; }  // The table mixes it.
  size_t operator()(const StringRef& text) const { return hash_string(text); }
};

// A value's key is a word if it fits one, and otherwise its bytes.
// The word of a tuple of numbers is their bytes in a row.
enum class KeyKind : uint8_t { word, tuple_word, string, serialized };

bool is_tuple_in_word(const Type& type) {
  if (type.physical() != Physical::tuple) return false;
  size_t width = 0;
  for (const Type& field : type.fields()) {
    if (!field.is_fixed_width() || field.is_nullable()) return false;
    width += field.width();
  }
  return width <= sizeof(uint64_t);
}

std::vector<uint64_t> tuple_words(const Vector& tuples) {
  std::vector<uint64_t> words(tuples.size());
  size_t shift = 0;
  for (const Vector& field : tuples.fields()) {
    dispatch_width(field.type().width(), [&]<typename T>() {
      const std::span<const T> values = field.values<T>();
      for (size_t row = 0; row < words.size(); ++row) words[row] |= static_cast<uint64_t>(values[row]) << shift;
    });
    shift += 8 * field.type().width();
  }
  return words;
}

KeyKind key_kind(const Type& type) {
  if (type.is_fixed_width() && type.width() <= sizeof(uint64_t)) return KeyKind::word;
  if (is_tuple_in_word(type)) return KeyKind::tuple_word;
  return type.physical() == Physical::string ? KeyKind::string : KeyKind::serialized;
}

}  // namespace

struct ValueIndex::Tables {
  Type type;
  boost::unordered_flat_map<uint64_t, uint32_t, KeyHash> words;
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
      case KeyKind::word:
        dispatch_width(type.width(), [&]<typename T>() {
          fill([keys = values.values<T>()](size_t row) { return static_cast<uint64_t>(keys[row]); });
        });
        break;
      case KeyKind::tuple_word: fill([keys = tuple_words(values)](size_t row) { return keys[row]; }); break;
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

  uint32_t find(std::nullptr_t) const { return null_number; }
  uint32_t find(uint64_t word) const {
    const auto found = words.find(word);
    return found == words.end() ? kAbsent : found->second;
  }
  uint32_t find(const StringRef& text) const {
    const auto found = strings.find(text);
    return found == strings.end() ? kAbsent : found->second;
  }

  void add(std::nullptr_t) { null_number = size; }
  void add(uint64_t word) { words.emplace(word, size); }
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
  tables.reservation.resize(tables.words.bucket_count() * sizeof(*tables.words.begin()) +
                            tables.strings.bucket_count() * sizeof(*tables.strings.begin()));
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
  for (const auto& [word, number] : tables.words) {
    row_of_number[number] = unordered.size();
    ByteReader reader({reinterpret_cast<const char*>(&word), sizeof(word)});
    read_binary(reader, unordered);
  }
  for (const auto& [text, number] : tables.strings) {
    row_of_number[number] = unordered.size();
    if (key_kind(plain) == KeyKind::string) {
      unordered.append_string(text.view());
    } else {
      ByteReader reader(text.view());
      read_binary(reader, unordered);
    }
  }
  if (tables.null_number == kAbsent) return unordered.finish().take(row_of_number).with_type(tables.type);

  unordered.append_default();  // Gives the NULL a row to point at.
  Vector ordered = unordered.finish().take(row_of_number);
  const Buffer nulls = Buffer::zeroed(size());
  nulls.as<uint8_t>()[tables.null_number] = 1;
  ordered.set_nulls(nulls);
  return ordered;
}

}  // namespace varve
