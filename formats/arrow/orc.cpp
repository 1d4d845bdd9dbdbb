// ORC. A stripe is a row group.
#include <arrow/adapters/orc/adapter.h>

#include <mutex>

#include "config/settings.h"
#include "formats/arrow/export.h"
#include "formats/arrow/formats.h"
#include "formats/arrow/import.h"
#include "formats/arrow/import_types.h"
#include "formats/arrow/orc_footer.h"
#include "formats/columnar/columnar_file.h"

namespace varve {
namespace {

namespace orc = arrow::adapters::orc;

class OrcFile final : public ColumnarFile {
 public:
  explicit OrcFile(const ReadableFile& file)
      : reader_(unwrap(orc::ORCFileReader::Open(as_arrow_file(file), budgeted_pool()))),
        schema_(unwrap(reader_->ReadSchema())) {
    for (int64_t stripe = 0; stripe < reader_->NumberOfStripes(); ++stripe) {
      group_rows_.push_back(reader_->GetStripeInformation(stripe).num_rows);
    }
  }

  std::vector<std::string> field_names() const override { return schema_->field_names(); }
  Columns columns() const override { return import_columns(*schema_); }
  std::vector<uint64_t> group_rows() const override { return group_rows_; }

  std::unique_ptr<FormatReader> read_group(size_t group, const FieldPlan& plan, uint64_t first_row) const override try {
    std::vector<std::string> names;
    for (const FieldPlan::Read& read : plan.reads()) names.push_back(schema_->fields()[read.field]->name());
    const std::lock_guard lock(mutex_);
    const auto stripe = static_cast<int64_t>(group);
    const orc::StripeInformation extent = reader_->GetStripeInformation(stripe);
    auto batches = unwrap(reader_->GetStripeReader(stripe, choose_batch_rows(extent.num_rows, extent.length), names));
    return import_batches(batches_of(std::move(batches)), plan, first_row);
  } catch (...) {
    rethrow_as_error();
  }

 private:
  mutable std::mutex mutex_;
  const std::unique_ptr<orc::ORCFileReader> reader_;
  const std::shared_ptr<arrow::Schema> schema_;
  std::vector<uint64_t> group_rows_;
};

std::unique_ptr<ColumnarFile> open_orc(const ReadableFile& file) try {
  require_shallow_orc_types(file);
  return std::make_unique<OrcFile>(file);
} catch (...) {
  rethrow_as_error();
}

class OrcWriter final : public BatchWriter {
 public:
  explicit OrcWriter(const WriteRequest& request)
      : BatchWriter(request, {ExportStyle::Target::orc, request.settings.output_format_orc_string_as_string}) {}
  ~OrcWriter() override { output_->abandon(); }

 private:
  void open() override {
    const orc::WriteOptions options{.compression = find_codec(settings_.output_format_orc_compression_method)};
    writer_ = unwrap(orc::ORCFileWriter::Open(output_.get(), options));
    // The writer learns the schema from its first batch, so a result with no rows needs one too.
    check(writer_->Write(*unwrap(arrow::RecordBatch::MakeEmpty(schema_, budgeted_pool()))));
  }

  void write_batch(const arrow::RecordBatch& batch, size_t) override { check(writer_->Write(batch)); }
  void close() override { check(writer_->Close()); }

  std::unique_ptr<orc::ORCFileWriter> writer_;
};

}  // namespace

void register_orc(FormatRegistry& registry) {
  Format format = make_columnar_format("ORC", open_orc);
  format.make_writer = [](const WriteRequest& request) { return std::make_unique<OrcWriter>(request); };
  registry.add(std::move(format));
}

}  // namespace varve
