// Seeded columns of every type, in the shapes that the encodings tell apart.
#pragma once

#include <bit>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "core/types/dispatch.h"
#include "core/vector/binary.h"

namespace varve::testing {

enum class Shape { constant, random, narrow, ascending, runs, sparse, few, stepped, first_seen, around_zero };
inline constexpr Shape kShapes[] = {Shape::constant,   Shape::random,     Shape::narrow, Shape::ascending,
                                    Shape::runs,       Shape::sparse,     Shape::few,    Shape::stepped,
                                    Shape::first_seen, Shape::around_zero};

class RandomColumns {
 public:
  explicit RandomColumns(uint64_t seed) : random_(seed) {}

  uint64_t below(uint64_t limit) { return random_() % limit; }

  Vector column(const Type& type, Shape shape, size_t rows) {
    latest_ = 0;
    VectorBuilder builder(type, rows);
    for (size_t row = 0; row < rows; ++row) append(builder, shape);
    return builder.finish();
  }

 private:
  uint64_t next_word(Shape shape) {
    switch (shape) {
      case Shape::constant: return 42;
      case Shape::random: return random_();
      case Shape::narrow: return 1000 + below(50);
      case Shape::ascending: return latest_ += below(5);
      case Shape::runs: return below(20) == 0 ? latest_ = random_() : latest_;
      case Shape::sparse: return below(30) == 0 ? random_() : 0;
      case Shape::few: return below(9) * 0x9e3779b97f4a7c15;
      case Shape::stepped: return 7 + 60 * below(500);
      case Shape::first_seen: return below(3) == 0 ? below(latest_ + 1) : ++latest_;
      default: return below(200) - 100;
    }
  }

  // Equal words give equal text, mostly of common syllables and with an odd byte now and then.
  static std::string text_of(uint64_t word) {
    static const std::vector<std::string> pieces = {"http://", "вод", "а", "/", "river", " ", "?page=", "silt", "7"};
    std::string text;
    for (; word > 0; word /= 97) text += word % 97 == 96 ? std::string(1, ~(word >> 9)) : pieces[word % 97 % 9];
    return text;
  }

  template <typename T>
  static T number_of(uint64_t word, Shape shape) {
    if constexpr (std::is_floating_point_v<T>) {
      const T oddities[] = {NAN, INFINITY, -0.0, static_cast<T>(M_PI)};
      if (shape == Shape::random) return std::bit_cast<double>(word);
      if (shape == Shape::around_zero && word < 4) return oddities[word];
      return static_cast<int64_t>(word) / 100.0;
    } else if constexpr (sizeof(T) == 16) {
      return static_cast<T>(static_cast<int64_t>(word)) * word;
    } else {
      return static_cast<T>(word);
    }
  }

  void append(VectorBuilder& builder, Shape shape) {
    const Type& type = builder.type();
    if (type.is_nullable() && shape != Shape::constant && below(4) == 0) return builder.append_null();
    if (type.physical() == Physical::array) {
      for (size_t count = below(4); count > 0; --count) append(builder.elements(), shape);
      builder.end_row();
    } else if (type.physical() == Physical::tuple) {
      for (size_t i = 0; i < type.fields().size(); ++i) append(builder.field(i), shape);
      builder.end_row();
    } else if (type.physical() == Physical::string) {
      std::string text = text_of(next_word(shape));
      if (type.id() == TypeId::fixed_string) text.resize(type.fixed_length());
      builder.append_string(text);
    } else {
      dispatch_number(type.physical(), [&]<typename T>() { builder.append(number_of<T>(next_word(shape), shape)); });
    }
  }

  std::mt19937_64 random_;
  uint64_t latest_ = 0;
};

// Equal only for the same values, bit for bit.
inline std::string bytes_of(const Vector& values) {
  std::string bytes;
  ByteWriter out(bytes);
  for (size_t row = 0; row < values.size(); ++row) write_binary(values, row, out);
  return bytes;
}

inline bool same_values(const Vector& left, const Vector& right) { return bytes_of(left) == bytes_of(right); }

}  // namespace varve::testing
