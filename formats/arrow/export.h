// formats/arrow/export.h: the base of the writers that hand record batches to Arrow.
#pragma once

#include <arrow/type_fwd.h>
#include <arrow/util/type_fwd.h>

#include "formats/arrow/bridge.h"
#include "formats/format.h"

namespace varve {

struct ExportStyle {
  enum class Target : uint8_t { arrow, parquet, orc };  // Each lacks other types.

  Target target = Target::arrow;
  bool string_is_text = true;
};

class BatchWriter : public FormatWriter {
 public:
  void write(const Chunk& chunk) final;
  void finish(const ResultSummary& summary) final;

 protected:
  BatchWriter(const WriteRequest& request, ExportStyle style);

  // Called in this order, and only write_batch() more than once.
  virtual void open() = 0;
  virtual void write_batch(const arrow::RecordBatch& batch, size_t bytes) = 0;
  virtual void close() = 0;

  const Settings& settings_;
  const std::shared_ptr<ArrowOutput> output_;  // A derived class's destructor must abandon it.
  const std::shared_ptr<arrow::Schema> schema_;

 private:
  void write_held();

  const Columns columns_;
  const ExportStyle style_;
  std::vector<Chunk> held_;
  size_t held_rows_ = 0;
  size_t held_bytes_ = 0;
  bool is_open_ = false;
};

// By the value of a setting such as output_format_orc_compression_method.
arrow::Compression::type find_codec(std::string_view name);

}  // namespace varve
