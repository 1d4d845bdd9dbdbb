// formats/columnar/columnar_file.h: a file, such as Parquet, with an index of its fields and its groups of rows.
#pragma once

#include "formats/columnar/field_plan.h"
#include "formats/columnar/file_share.h"
#include "formats/format.h"

namespace varve {

// Thread-safe.
class ColumnarFile {
 public:
  virtual ~ColumnarFile() = default;

  virtual std::vector<std::string> field_names() const = 0;
  virtual Columns columns() const = 0;  // Throws if Varve has no type for one of them.
  virtual std::vector<uint64_t> group_rows() const = 0;

  // `plan` reads at least one field. `first_row` counts the rows before the group.
  virtual std::unique_ptr<FormatReader> read_group(size_t group, const FieldPlan& plan, uint64_t first_row) const = 0;

  uint64_t row_count() const;
};

using OpenColumnarFile = decltype(Format::open_file);

// Decodes a row group on each worker, and gives the rows in their order.
std::unique_ptr<FormatReader> read_columnar(const OpenColumnarFile& open, const ReadRequest& request,
                                            FileShare share = {});

// A format with everything that follows from `open`. It has no writer yet.
Format make_columnar_format(std::string name, const OpenColumnarFile& open);

}  // namespace varve
