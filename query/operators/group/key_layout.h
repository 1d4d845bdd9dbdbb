// query/operators/group/key_layout.h: the key of a GROUP BY or a join, packed into a few 64-bit words.
//
// A packed key is its plain words, which compare as they are, and then a StringRef for each string. Numbers and NULL
// flags share the plain words. A key with strings starts with its hash, so it is hashed once and unequal keys rarely
// get as far as their bytes. Arrays and tuples are packed as the string of their binary form.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/hash.h"
#include "core/memory/arena.h"
#include "core/vector/vector.h"

namespace varve {

// The keys of one chunk. Their strings are valid while the chunk lives, until the next pack().
struct PackedKeys {
  std::vector<uint64_t> words;  // KeyLayout::words() for each row.
  std::vector<uint64_t> hashes;
  std::vector<Vector> strings;
};

// What the inner loops need of a layout. They copy it, so that it stays in registers.
struct KeyShape {
  size_t plain_words = 0;  // At least 1.
  size_t strings = 0;

  size_t words() const { return plain_words + 2 * strings; }

  const StringRef* strings_of(const uint64_t* key) const {
    return reinterpret_cast<const StringRef*>(key + plain_words);
  }
  StringRef* strings_of(uint64_t* key) const { return reinterpret_cast<StringRef*>(key + plain_words); }

  bool equal(const uint64_t* left, const uint64_t* right) const {
    if (left[0] != right[0]) return false;
    for (size_t i = 1; i < plain_words; ++i) {
      if (left[i] != right[i]) return false;
    }
    for (size_t i = 0; i < strings; ++i) {
      if (!(strings_of(left)[i] == strings_of(right)[i])) return false;
    }
    return true;
  }

  uint64_t hash(const uint64_t* key) const {
    if (strings > 0) return key[0];
    uint64_t hash = mix_hash(0, key[0]);
    for (size_t i = 1; i < plain_words; ++i) hash = mix_hash(hash, key[i]);
    return hash;
  }

  // Copies a key, and the bytes of its strings into `arena`.
  void copy(const uint64_t* from, uint64_t* to, Arena& arena) const {
    to[0] = from[0];
    for (size_t i = 1; i < plain_words; ++i) std::memcpy(to + i, from + i, sizeof(uint64_t));
    for (size_t i = 0; i < strings; ++i) {
      const StringRef& text = strings_of(from)[i];
      strings_of(to)[i] = text.is_inline() ? text : arena.store(text.view());
    }
  }
};

class KeyLayout {
 public:
  explicit KeyLayout(const std::vector<Type>& types);

  KeyShape shape() const { return shape_; }

  // `keys` have the layout's types, in any form.
  void pack(std::span<const Vector> keys, size_t rows, PackedKeys& packed) const;

  // The keys at the start of `groups`, as columns whose strings `owner` keeps alive.
  std::vector<Vector> unpack(std::span<char* const> groups, const std::shared_ptr<const void>& owner) const;

 private:
  struct Field {
    Type type;
    size_t offset = 0;       // In bytes.
    size_t null_offset = 0;  // If the type is Nullable.
  };

  void hash_keys(size_t rows, PackedKeys& packed) const;

  std::vector<Field> fields_;
  KeyShape shape_;
};

}  // namespace varve
