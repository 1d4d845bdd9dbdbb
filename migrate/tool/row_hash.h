// migrate/tool/row_hash.h: a hash of each row's exact values, which a server and a tool compute alike.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "expr/evaluator.h"

namespace varve {

// Of rows in any order. It is a sum, since two equal rows would cancel under XOR.
struct Checksum {
  uint64_t rows = 0;
  uint64_t sum = 0;

  void add(Checksum other) { *this = {rows + other.rows, sum + other.sum}; }
  bool operator==(const Checksum&) const = default;
};

// SQL for the hash of these expressions.
std::string hash_sql(std::span<const std::string> expressions);

// For one thread.
class RowHasher {
 public:
  // Takes chunks of `columns`, and hashes those at `positions`.
  RowHasher(const Columns& columns, std::span<const size_t> positions);

  Vector hashes(const Chunk& rows);  // Flat, of UInt64.
  Checksum checksum(const Chunk& rows);

 private:
  Evaluator evaluator_;
};

}  // namespace varve
