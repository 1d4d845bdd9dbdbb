#include "storage/merge/merge.h"

#include <algorithm>

#include "storage/merge/combiner.h"
#include "storage/merge/expiry.h"
#include "storage/merge/slice_reader.h"
#include "storage/part/part_writer.h"

namespace varve {
namespace {

constexpr size_t kSliceBytes = 48 << 20;
constexpr size_t kSliceRows = 4 * kRowGroupRows;

// Of the input whose rows are the widest.
size_t bytes_per_row(const std::vector<VisiblePart>& inputs) {
  size_t widest = 1;
  for (const VisiblePart& input : inputs) {
    size_t bytes = 0;
    for (const PartColumn& column : input.part->footer().columns) bytes += column.plain_bytes;
    widest = std::max(widest, bytes / input.part->rows());
  }
  return widest;
}

std::vector<GranuleRef> all_granules(const std::vector<VisiblePart>& inputs) {
  std::vector<GranuleRef> granules;
  for (uint32_t part = 0; part < inputs.size(); ++part) {
    const size_t count = inputs[part].part->footer().granules;
    for (uint32_t granule = 0; granule < count; ++granule) granules.push_back({part, granule});
  }
  return granules;
}

}  // namespace

PartPtr merge_parts(const TableSchemaPtr& schema, std::vector<VisiblePart> inputs, const PartTarget& target,
                    Execution& execution, const MergeOptions& options) {
  Expiry expiry(*schema, options.ttl_time);
  expiry.drop_expired_parts(inputs, execution);
  if (inputs.empty()) return nullptr;
  const Partition& partition = inputs[0].part->footer().partition;
  for (const VisiblePart& input : inputs) {
    VARVE_ASSERT(input.part->footer().partition.id == partition.id);
    execution.progress().total_rows_to_read += input.part->rows();
  }
  const size_t rows_per_slice = std::clamp<size_t>(kSliceBytes / bytes_per_row(inputs), 1, kSliceRows);
  const KeySlices slices(*schema, inputs, all_granules(inputs), rows_per_slice);
  const Combiner combiner(*schema);
  SliceReader reader(*schema, inputs);
  const TableSchema written = expiry.schema_afterwards(options.written_as ? *options.written_as : *schema);
  PartWriter writer(written, partition, target, execution);

  bool keys_are_unique = true;
  for (size_t slice = 0; slice < slices.size(); ++slice) {
    execution.check();
    reader.open(slices, slice);
    Chunk values{std::vector<Vector>(schema->columns.size()), reader.rows()};
    std::vector<uint32_t> order;
    execution.for_each(1 + values.columns.size(), [&](size_t, size_t task) {
      if (task == 0) {
        order = reader.merged_order();
      } else {
        values.columns[task - 1] = reader.read({.column = task - 1});
      }
    });
    keys_are_unique &= combiner.combine(reader.keys(), values, order);
    if (options.purged_sign) {
      const Vector signs = values.columns[*options.purged_sign].flatten();
      std::erase_if(order, [&](uint32_t row) { return signs.values<int8_t>()[row] < 0; });
    }
    expiry.apply(values, order);
    writer.append(values, reader.keys().keys(), order);
    execution.progress().read_rows += values.rows;
    execution.progress().written_rows += order.size();
  }
  return writer.finish(keys_are_unique, expiry.has_found_any() ? options.ttl_time : 0);
}

}  // namespace varve
