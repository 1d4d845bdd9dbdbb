#include "storage/merge/write_parts.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "expr/evaluator.h"
#include "storage/merge/combiner.h"
#include "storage/part/part_writer.h"

namespace varve {
namespace {

std::vector<PartitionRows> join_slices(std::vector<PartitionRows> slices) {
  std::vector<PartitionRows> partitions;
  std::map<std::string, size_t> places;
  for (PartitionRows& slice : slices) {
    const auto [place, is_new] = places.try_emplace(slice.partition.value, partitions.size());
    if (is_new) partitions.push_back({slice.partition});
    std::ranges::move(slice.chunks, std::back_inserter(partitions[place->second].chunks));
  }
  return partitions;
}

// Empties the chunks column by column, so the rows are never held twice.
Chunk join_chunks(const TableSchema& schema, std::vector<Chunk>& chunks, const Execution& execution) {
  Chunk values{.columns = std::vector<Vector>(schema.columns.size())};
  for (const Chunk& chunk : chunks) values.rows += chunk.rows;
  VARVE_ASSERT(values.rows <= UINT32_MAX);
  const size_t workers = values.rows < kVectorRows ? 1 : execution.workers();
  execution.pool().for_each(schema.columns.size(), workers, [&](size_t, size_t column) {
    std::vector<Vector> pieces;
    pieces.reserve(chunks.size());
    for (Chunk& chunk : chunks) pieces.push_back(std::move(chunk.columns[column]));
    values.columns[column] = concatenate(schema.columns[column].type, pieces);
  });
  return values;
}

RowKeys keys_of(const TableSchema& schema, const Chunk& values) {
  Chunk keys = Evaluator(schema.key_expressions(), schema.layout()).evaluate(values);
  for (Vector& element : keys.columns) element = element.flatten();
  return {std::move(keys), schema.key_order()};
}

PartPtr write_part(const TableSchema& schema, PartitionRows rows, const PartTarget& target,
                   const Execution& execution) {
  Chunk values = join_chunks(schema, rows.chunks, execution);
  const Combiner combiner(schema);
  combiner.check_inserted(values);
  const RowKeys keys = keys_of(schema, values);
  std::vector<uint32_t> order = keys.sorted(execution);
  const bool keys_are_unique = combiner.combine(keys, values, order);

  PartWriter writer(schema, std::move(rows.partition), target, execution);
  writer.append(values, keys.keys(), order);
  return writer.finish(keys_are_unique);
}

}  // namespace

std::vector<PartPtr> write_parts(const TableSchema& schema, std::vector<Chunk> chunks, const PartTarget& target,
                                 const Execution& execution) {
  return write_slices(schema, split_by_partition(schema, std::move(chunks)), target, execution);
}

std::vector<PartPtr> write_slices(const TableSchema& schema, std::vector<PartitionRows> slices,
                                  const PartTarget& target, const Execution& execution) {
  std::mutex path_mutex;
  PartTarget shared_target = target;
  shared_target.new_path = [&] {
    const std::lock_guard lock(path_mutex);
    return target.new_path();
  };

  std::vector<PartitionRows> partitions = join_slices(std::move(slices));
  std::vector<PartPtr> parts(partitions.size());
  try {
    execution.for_each(partitions.size(), [&](size_t, size_t i) {
      parts[i] = write_part(schema, std::move(partitions[i]), shared_target, execution);
    });
  } catch (...) {
    for (const PartPtr& part : parts) {
      if (part) discard_part_file(target.files, part->path());
    }
    throw;
  }
  std::erase(parts, nullptr);
  return parts;
}

}  // namespace varve
