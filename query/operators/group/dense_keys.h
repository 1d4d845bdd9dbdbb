// query/operators/group/dense_keys.h: numbers a chunk's keys directly, where they are dictionary codes or integers in
// a narrow range, so that an array can stand in for hashing.
#pragma once

#include <span>
#include <vector>

#include "core/vector/vector.h"

namespace varve {

class DenseKeys {
 public:
  enum class Outcome {
    unsuitable,  // These keys must be hashed.
    same,        // The numbers mean what they meant for the last suitable chunk.
    renumbered,  // Whatever was remembered under the old numbers is void.
  };

  Outcome number(std::span<const Vector> keys, size_t rows);

  std::span<const uint32_t> numbers() const { return numbers_; }
  size_t range() const { return range_; }  // Every number is below it.

 private:
  // The values of one key that have a number: the codes of a dictionary, or `size` integers from `low`.
  struct Domain {
    uint64_t dictionary = 0;
    Int128 low = 0;
    Int128 size = 0;

    bool contains(const Domain& other) const;
  };

  static bool find_domain(const Vector& key, Domain& domain);
  static size_t range_of(const std::vector<Domain>& domains);
  bool renumber(const std::vector<Domain>& needed);
  bool adopt(const std::vector<Domain>& domains);

  std::vector<Domain> domains_;
  size_t range_ = 0;
  size_t credit_ = 1 << 16;  // Entries that may be cleared; rows earn them, so renumbering never dominates.
  size_t chunks_to_skip_ = 0;
  std::vector<uint32_t> numbers_;
};

}  // namespace varve
