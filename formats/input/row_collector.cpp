#include "formats/input/row_collector.h"

#include "config/settings.h"

namespace varve {

RowCollector::RowCollector(const TargetColumns& columns, const Settings& settings, const Buffer& block,
                           size_t expected_rows)
    : columns_(columns), settings_(settings), row_position_(block.data()) {
  slots_.reserve(columns.size());
  for (const TargetColumn& column : columns) {
    Slot& slot = slots_.emplace_back(
        Slot{column.type().id() == TypeId::string, &column.parser, VectorBuilder(column.type(), expected_rows)});
    if (!slot.is_string) continue;
    slot.values.keep_alive(block.owner());
    slot.values.keep_alive(arena_);
  }
}

void RowCollector::add_null(size_t column) {
  const Type& type = columns_[column].type();
  if (type.is_nullable()) return slots_[column].values.append_null();
  if (settings_.input_format_null_as_default) return omit(column);
  fail(column,
       Error(ErrorCode::TYPE_MISMATCH,
             "{} cannot hold NULL. Make the column Nullable, or set input_format_null_as_default = 1", type.name()));
}

void RowCollector::omit(size_t column) {
  slots_[column].values.append_default();
  if (columns_[column].has_default) slots_[column].omitted_rows.push_back(rows_);
}

void RowCollector::fail(size_t column, const Error& error) {
  failed_column_ = &columns_[column];
  throw error;
}

InputChunk RowCollector::finish() {
  InputChunk result{.chunk = {.rows = rows_}};
  for (Slot& slot : slots_) {
    VARVE_ASSERT(slot.values.size() == rows_);
    result.chunk.columns.push_back(slot.values.finish());
    const Buffer& mask = result.omitted.emplace_back(slot.omitted_rows.empty() ? Buffer() : Buffer::zeroed(rows_));
    for (const uint32_t row : slot.omitted_rows) mask.data()[row] = 1;
  }
  return result;
}

}  // namespace varve
