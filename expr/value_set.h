// expr/value_set.h: the right side of IN.
//
// The members are held in the type of the left side. A value that this type cannot hold could never match, and
// is dropped. NULL is noted but is not among the members.
//
// One thread builds a set; afterwards it is immutable and thread-safe.
#pragma once

#include <memory>

#include "core/vector/chunk.h"

namespace varve {

class ValueSet {
 public:
  explicit ValueSet(const Type& left_type);
  ValueSet(const ValueSet&) = delete;
  ValueSet& operator=(const ValueSet&) = delete;
  ~ValueSet();

  void add(const Vector& values);
  void add(const Chunk& rows);  // Of a subquery: one column, or one for each field of a tuple on the left.

  const Type& type() const { return type_; }  // The left side's, without Nullable.
  size_t size() const;
  bool has_null() const { return has_null_; }

  // Flat, without repeats and in no order. Made anew by each call.
  Vector members() const;

  // Writes 1 or 0 for each row of `values`, which is flat and has the layout of type(). Inside a tuple,
  // NULL equals NULL.
  void contains(const Vector& values, uint8_t* found) const;

  class Table;

 private:
  Type type_;
  bool has_null_ = false;
  std::unique_ptr<Table> table_;
};

}  // namespace varve
