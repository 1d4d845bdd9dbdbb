// expr/functions/arrays/access.h: reading arrays of any form, and making new ones out of their elements.
//
// Array functions work on positions, whatever the elements' type. The values move once, at the end.
#pragma once

#include <vector>

#include "core/vector/builder.h"
#include "expr/function.h"

namespace varve {

// Positions are in elements(). `arrays` outlives the reader.
class ArrayReader {
 public:
  explicit ArrayReader(const Vector& arrays) : arrays_(arrays), offsets_(arrays.base().offsets()) {}

  uint32_t begin(size_t row) const { return offsets_[arrays_.base_row(row)]; }
  uint32_t end(size_t row) const { return offsets_[arrays_.base_row(row) + 1]; }
  uint32_t length(size_t row) const { return end(row) - begin(row); }
  const Vector& elements() const { return arrays_.base().elements(); }

 private:
  const Vector& arrays_;
  std::span<const uint32_t> offsets_;
};

// Makes one array for each row from positions in its sources, which are numbered as if they were one vector.
class ArrayPicker {
 public:
  ArrayPicker();
  explicit ArrayPicker(const Vector& source) : ArrayPicker() { add_source(source); }

  uint32_t add_source(const Vector& values);  // Returns the position of its first value.

  void add(uint32_t position) { positions_.append(position); }
  void add_range(uint32_t begin, uint32_t end);
  void add_repeated(uint32_t position, uint64_t count);
  void end_row();

  Vector finish(const Type& type);

 private:
  std::vector<Vector> sources_;
  size_t source_rows_ = 0;
  VectorBuilder positions_;
  VectorBuilder offsets_;
};

// Throws TOO_LARGE_ARRAY_SIZE if the arrays of one chunk would have too many elements.
void require_element_count(UInt128 count);

// The values at `positions`, and the type's default where a position is kNoPosition.
inline constexpr uint32_t kNoPosition = ~uint32_t{0};
Vector take_or_default(const Vector& values, const std::vector<uint32_t>& positions);

// The flat `arrays` with other elements.
Vector with_elements(const Vector& arrays, const Type& type, const Vector& elements);

// Checks that an argument is an array, and returns the type of its elements.
Type element_type(const CallSite& call, size_t index);

// Converts arguments that are arrays, and others that are single values, to one element type, which it returns.
Type unify_elements(CallSite& call, const std::vector<size_t>& arrays, const std::vector<size_t>& values = {});
Type unify_elements(CallSite& call);  // Every argument is an array.

// A function with an optional lambda, such as arraySort, works on the array after it and is guided by argument 0.
size_t subject_index(const CallSite& call);
inline const Vector& subject_of(const Batch& batch) { return batch[batch.size() > 1 ? 1 : 0]; }

}  // namespace varve
