// tests/unit/support/random_vectors.h: seeded vectors of any type and form, with few enough values to repeat.
#pragma once

#include <cmath>
#include <random>

#include "core/run/source.h"
#include "core/vector/builder.h"

namespace varve::testing {

using Random = std::mt19937_64;
using Row = Value::List;

inline Value random_value(const Type& type, size_t variety, Random& random) {
  if (type.is_nullable() && random() % 7 == 0) return {};
  const auto pick = static_cast<int64_t>(random() % variety);
  Value::List list;
  switch (type.physical()) {
    case Physical::string: return std::string(pick % 3 * 9, 'p') + std::to_string(pick) + std::string(pick % 2, '\0');
    case Physical::array:
      for (size_t left = random() % 3; left > 0; --left) list.push_back(random_value(type.element(), 3, random));
      return list;
    case Physical::tuple:
      for (const Type& field : type.fields()) list.push_back(random_value(field, 4, random));
      return list;
    case Physical::f64: return pick == 3 ? NAN : static_cast<double>(pick - 2) / 4;
    case Physical::i128: return (static_cast<Int128>(pick % 5 - 2) << 70) + pick;
    default: return type.is_signed() ? pick - 5 : pick;
  }
}

inline Vector random_vector(const Type& type, size_t rows, size_t variety, Random& random) {
  const bool as_dictionary = random() % 3 == 0;
  VectorBuilder builder(type);
  for (size_t i = 0; i < rows; ++i) builder.append_value(random_value(type, variety, random));
  if (!as_dictionary) return builder.finish();

  const Buffer codes = Buffer::allocate_for<uint32_t>(rows);
  for (size_t i = 0; i < rows; ++i) codes.as<uint32_t>()[i] = random() % rows;
  return Vector::encoded(Dictionary::make(builder.finish()), codes, rows);
}

inline std::vector<Type> sample_types() {
  const Type text = TypeId::string;
  return {TypeId::uint8,
          TypeId::int16,
          Type(TypeId::int32).nullable(),
          TypeId::uint64,
          TypeId::int128,
          TypeId::float64,
          text,
          text.nullable(),
          Type::array(text.nullable()),
          Type::tuple({TypeId::int8, text})};
}

inline std::vector<Row> rows_of(const Chunk& chunk) {
  std::vector<Row> rows(chunk.rows);
  for (const Vector& column : chunk.columns) {
    for (size_t row = 0; row < chunk.rows; ++row) rows[row].push_back(column.value(row));
  }
  return rows;
}

inline std::vector<Row> rows_of(Source& source, const Execution& execution) {
  std::vector<Row> rows;
  OrderedReader reader(source, execution);
  while (const auto chunk = reader.next()) std::ranges::move(rows_of(*chunk), std::back_inserter(rows));
  return rows;
}

}  // namespace varve::testing
