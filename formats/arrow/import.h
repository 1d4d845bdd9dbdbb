// formats/arrow/import.h: from Arrow's record batches to rows in the requested types, a column at a time.
#pragma once

#include <arrow/type_fwd.h>

#include <functional>

#include "formats/columnar/field_plan.h"

namespace varve {

// Gives null at the end. A batch has either all the file's fields or just those that the plan reads.
using NextBatch = std::function<std::shared_ptr<arrow::RecordBatch>()>;

// How many rows to decode at once from a group of that size, so that long rows come in small batches.
int64_t choose_batch_rows(int64_t group_rows, int64_t group_bytes);

NextBatch batches_of(std::shared_ptr<arrow::RecordBatchReader> reader);

// `first_row` counts the rows before these, for errors.
std::unique_ptr<FormatReader> import_batches(NextBatch next_batch, FieldPlan plan, uint64_t first_row);

}  // namespace varve
