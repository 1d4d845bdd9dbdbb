#include "query/operators/group/state_row.h"

#include <algorithm>

namespace varve {
namespace {

// Flattens in place, so that calls on the same column share the work.
std::vector<Vector> arguments_of(const AggregateCall& call, Chunk& chunk) {
  std::vector<Vector> arguments;
  for (const size_t position : call.arguments) {
    Vector& column = chunk.columns[position];
    if (!column.is_flat()) column = column.flatten();
    arguments.push_back(column);
  }
  return arguments;
}

}  // namespace

StateRow::StateRow(std::vector<AggregateCall> calls, size_t start) : calls_(std::move(calls)) {
  for (const AggregateCall& call : calls_) {
    offsets_.push_back(start + bytes_);
    bytes_ += call.function->state_size();
  }
}

void StateRow::add(std::span<char* const> groups, Chunk& chunk, Arena& arena) const {
  // Rows that are stored in the order of their key, such as by time, mostly come as chunks of one group.
  if (groups.size() >= kVectorRows / 2 && std::ranges::equal(groups.subspan(1), groups.first(groups.size() - 1))) {
    return add_all(groups[0], chunk, arena);
  }
  for (size_t i = 0; i < calls_.size(); ++i) {
    calls_[i].function->add({groups, offsets_[i]}, arguments_of(calls_[i], chunk), arena);
  }
}

void StateRow::add_all(char* group, Chunk& chunk, Arena& arena) const {
  for (size_t i = 0; i < calls_.size(); ++i) {
    calls_[i].function->add_all(group + offsets_[i], arguments_of(calls_[i], chunk), chunk.rows, arena);
  }
}

void StateRow::merge(std::span<char* const> targets, std::span<char* const> sources, Arena& arena) const {
  for (size_t i = 0; i < calls_.size(); ++i) {
    calls_[i].function->merge({targets, offsets_[i]}, {sources, offsets_[i]}, arena);
  }
}

void StateRow::serialize(const char* group, ByteWriter& out) const {
  for (size_t i = 0; i < calls_.size(); ++i) calls_[i].function->serialize(group + offsets_[i], out);
}

void StateRow::deserialize(char* group, ByteReader& in, Arena& arena) const {
  for (size_t i = 0; i < calls_.size(); ++i) calls_[i].function->deserialize(group + offsets_[i], in, arena);
}

void StateRow::finish(std::span<char* const> groups, std::vector<Vector>& columns) const {
  for (size_t i = 0; i < calls_.size(); ++i) {
    VectorBuilder results(calls_[i].function->result_type(), groups.size());
    calls_[i].function->finish({groups, offsets_[i]}, results);
    columns.push_back(results.finish());
  }
}

}  // namespace varve
