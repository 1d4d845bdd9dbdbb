// expr/value_index.h: numbers distinct values from 0, in the order in which they first come.
//
// Values are equal if their bytes are, so NULL equals NULL and NaN equals NaN. Every vector given is flat and has the
// layout of the index's type. Reading is thread-safe.
#pragma once

#include <memory>

#include "core/vector/vector.h"

namespace varve {

class ValueIndex {
 public:
  static constexpr uint32_t kAbsent = ~uint32_t{0};

  explicit ValueIndex(const Type& type);
  ValueIndex(const ValueIndex&) = delete;
  ValueIndex& operator=(const ValueIndex&) = delete;
  ~ValueIndex();

  // Both give each row's number. A value that find() does not know is kAbsent.
  std::vector<uint32_t> insert(const Vector& values);
  std::vector<uint32_t> find(const Vector& values) const;

  size_t size() const;
  Vector values() const;  // By number.

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace varve
