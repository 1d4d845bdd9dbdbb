#include "storage/merge/distinct.h"

#include <numeric>

#include "expr/evaluator.h"
#include "expr/value_index.h"
#include "storage/encoding/segment.h"
#include "storage/part/part_writer.h"

namespace varve {
namespace {

constexpr size_t kBatchBytes = 32 << 20;

// Flat. Nothing at the end.
std::optional<Chunk> read_batch(OrderedReader& reader) {
  std::vector<Chunk> chunks;
  for (size_t rows = 0, bytes = 0; rows < kRowGroupRows && bytes < kBatchBytes;) {
    std::optional<Chunk> chunk = reader.next();
    if (!chunk) break;
    rows += chunk->rows;
    bytes += chunk->byte_size();
    chunks.push_back(std::move(*chunk));
  }
  return chunks.empty() ? std::nullopt : std::optional(concatenate(chunks));
}

// Equal rows have equal keys, so it remembers only those of the last key.
class FirstRows {
 public:
  FirstRows(const TableSchema& schema, std::vector<size_t> columns)
      : columns_(std::move(columns)), order_(schema.key_order()) {}

  std::vector<uint32_t> select(const Chunk& values, const Chunk& keys) {
    const Vector rows = as_tuples(values);
    if (!seen_) seen_.emplace(rows.type());
    std::vector<uint32_t> firsts;
    const size_t known = seen_->size();
    const std::vector<uint32_t> numbers = seen_->insert(rows);
    for (uint32_t row = 0; row < numbers.size(); ++row) {
      if (numbers[row] == known + firsts.size()) firsts.push_back(row);
    }

    size_t last_run = keys.rows - 1;
    while (last_run > 0 && compare_rows(keys.columns, last_run - 1, keys.columns, last_run, order_) == 0) --last_run;
    if (last_run > 0) seen_.emplace(rows.type()).insert(rows.slice(last_run, keys.rows - last_run));
    return firsts;
  }

 private:
  Vector as_tuples(const Chunk& values) const {
    std::vector<Type> types;
    std::vector<Vector> fields;
    for (const size_t column : columns_) {
      fields.push_back(values.columns[column]);
      types.push_back(fields.back().type());
    }
    return Vector::tuple(Type::tuple(std::move(types)), std::move(fields), values.rows);
  }

  const std::vector<size_t> columns_;
  const std::vector<SortKey> order_;
  std::optional<ValueIndex> seen_;
};

}  // namespace

PartPtr thin_part(const TableSchemaPtr& schema, const VisiblePart& input, const Thinning& thinning,
                  const PartTarget& target, Execution& execution) {
  ScanRequest request{
      .schema = schema, .parts = {input}, .output_columns = schema->columns.size(), .filter = thinning.filter};
  for (size_t i = 0; i < schema->columns.size(); ++i) request.columns.push_back({.column = i});
  const SourcePtr source = make_scan(std::move(request), execution);
  OrderedReader reader(*source, execution);
  Evaluator key_evaluator(schema->key_expressions(), schema->layout());
  FirstRows firsts(*schema, thinning.distinct_by);
  PartWriter writer(*schema, input.part->footer().partition, target, execution);

  while (const std::optional<Chunk> values = read_batch(reader)) {
    Chunk keys = key_evaluator.evaluate(*values);
    for (Vector& key : keys.columns) key = key.flatten();
    std::vector<uint32_t> kept(values->rows);
    std::iota(kept.begin(), kept.end(), 0);
    if (!thinning.distinct_by.empty()) kept = firsts.select(*values, keys);
    writer.append(*values, keys, kept);
  }
  return writer.finish(input.part->footer().keys_are_unique);
}

}  // namespace varve
