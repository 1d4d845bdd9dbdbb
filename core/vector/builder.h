// core/vector/builder.h: makes a flat vector row by row, when its size is not known beforehand.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/memory/arena.h"
#include "core/vector/vector.h"

namespace varve {

class VectorBuilder {
 public:
  explicit VectorBuilder(Type type, size_t expected_rows = 0);

  const Type& type() const { return type_; }
  size_t size() const { return size_; }

  // T is the C++ type of the physical layout. A StringRef must point into arena() or into what keep_alive() holds.
  template <typename T>
  void append(T value) {
    if (size_ == capacity_) grow();
    data_.as<T>()[size_++] = value;
  }
  void append_string(std::string_view text) { append(arena_->store(text)); }
  void append_null();     // Requires a Nullable type.
  void append_default();  // NULL for a Nullable type.
  void append_value(const Value& value);

  // Copy rows of any form, with their strings, so the result does not keep `source` alive.
  void append_row(const Vector& source, size_t row);
  void append_rows(const Vector& source, size_t offset, size_t count);

  // A row of an array, map or tuple: append to elements() or to every field(), and then end the row.
  VectorBuilder& elements() { return children_[0]; }
  VectorBuilder& field(size_t index) { return children_[index]; }
  void end_row();

  // For strings only.
  Arena& arena() { return *arena_; }
  void keep_alive(std::shared_ptr<const void> owner);

  // Leaves the builder empty and ready for more rows.
  Vector finish();

 private:
  void grow();
  void reserve(size_t rows);
  void append_zero();

  Type type_;
  size_t size_ = 0;
  size_t capacity_ = 0;
  size_t expected_rows_;
  Buffer data_;
  Buffer nulls_;  // Allocated at the first NULL.
  std::shared_ptr<Arena> arena_;
  std::vector<std::shared_ptr<const void>> string_owners_;
  std::vector<VectorBuilder> children_;
};

// A flat vector of `values`, for tests and small tables.
Vector make_vector(const Type& type, const std::vector<Value>& values);

}  // namespace varve
