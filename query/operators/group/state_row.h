// query/operators/group/state_row.h: the states of all an aggregation's calls, side by side in a group.
#pragma once

#include <vector>

#include "query/operators/aggregate.h"

namespace varve {

class StateRow {
 public:
  // The first state is `start` bytes into a group.
  StateRow(std::vector<AggregateCall> calls, size_t start);

  size_t bytes() const { return bytes_; }

  // Each does for every call what AggregateFunction's method of the same name does.
  void add(std::span<char* const> groups, Chunk& chunk, Arena& arena) const;
  void add_all(char* group, Chunk& chunk, Arena& arena) const;
  void merge(std::span<char* const> targets, std::span<char* const> sources, Arena& arena) const;
  void serialize(const char* group, ByteWriter& out) const;
  void deserialize(char* group, ByteReader& in, Arena& arena) const;
  void finish(std::span<char* const> groups, std::vector<Vector>& columns) const;

 private:
  std::vector<AggregateCall> calls_;
  std::vector<size_t> offsets_;
  size_t bytes_ = 0;
};

}  // namespace varve
