// storage/overlay/edit_part.h: applies an edit to one part, and writes what it changes as a new file.
//
// An overlay is a file in the format of a part, with the same row groups as the part that it lies over and only the
// columns that changed. Memory is bounded by a few row groups.
#pragma once

#include "core/run/execution.h"
#include "storage/overlay/row_edit.h"
#include "storage/scan/scan.h"

namespace varve {

struct PartEdit {
  TableSchemaPtr before;
  TableSchemaPtr after;  // Its sorting key must find the rows in order as they are.
  const RowEdit& rows;
  bool writes_whole_part = false;  // In place of an overlay, and even if no row changes.
};

enum class EditOutcome : uint8_t { unchanged, emptied, written };

// Writes one synced file to `target` if the outcome is `written`, and else leaves none.
EditOutcome edit_part(const PartEdit& edit, const VisiblePart& part, const PartTarget& target, Execution& execution);

}  // namespace varve
