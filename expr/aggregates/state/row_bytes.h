// expr/aggregates/state/row_bytes.h: values of any type as bytes, so that one state layout serves them all.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/io/bytes.h"
#include "core/vector/builder.h"
#include "core/vector/sort.h"

namespace varve {

// The bytes of each row of flat vectors: a lone number's or string's own, or else the values' binary forms in a row.
class RowBytes {
 public:
  explicit RowBytes(std::span<const Vector> columns);

  // Valid until the next call.
  std::string_view operator[](size_t row) {
    if (strings_) return strings_[row].view();
    if (numbers_) return {numbers_ + row * width_, width_};
    return serialize(row);
  }

  // The reverse: appends one row to the builders, which have the types of the columns.
  static void append(std::string_view bytes, std::span<VectorBuilder> columns);
  static void append(std::string_view bytes, VectorBuilder& column) { append(bytes, {&column, 1}); }

  // As compare_rows() would compare the two values of one column.
  static int compare(const Type& type, std::string_view left, std::string_view right, SortOrder order = {});

 private:
  std::string_view serialize(size_t row);

  std::span<const Vector> columns_;
  const StringRef* strings_ = nullptr;
  const char* numbers_ = nullptr;
  size_t width_ = 0;
  std::string scratch_;
};

// Bytes in a state that are replaced again and again. It starts with none, which differs from being empty.
class HeldBytes {
 public:
  bool has_value() const { return size_plus_one_ > 0; }
  std::string_view view() const { return {capacity_ == 0 ? near_ : far_, size_plus_one_ - 1}; }
  void assign(std::string_view bytes, Arena& arena);

  // Appends the held row, or the default if there is none.
  void append_to(VectorBuilder& column) const;

  void save(ByteWriter& out) const;
  static std::optional<std::string_view> read_saved(ByteReader& in);

 private:
  union {
    char near_[8];  // Used while the capacity is zero.
    char* far_;
  };
  uint32_t size_plus_one_;
  uint32_t capacity_;
};

// Numbers of any type as doubles, with a Decimal's scale applied.
Vector to_doubles(const Vector& numbers);

}  // namespace varve
