// Parquet.
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

#include <algorithm>

#include "config/settings.h"
#include "formats/arrow/export.h"
#include "formats/arrow/formats.h"
#include "formats/arrow/import.h"
#include "formats/arrow/import_types.h"
#include "formats/columnar/columnar_file.h"

namespace varve {
namespace {

bool needs_nanoseconds(const Type& type) {
  if (type.physical() == Physical::array) return needs_nanoseconds(type.element());
  if (type.physical() == Physical::tuple) return std::ranges::any_of(type.fields(), needs_nanoseconds);
  return type.id() == TypeId::datetime64 && type.scale() > 6;
}

// Arrow lets an INT96 time wrap around when it counts nanoseconds. So the same rows are also read in microseconds,
// which hold any year, for the sake of that reader's check of their range.
class CheckedReader final : public FormatReader {
 public:
  CheckedReader(std::unique_ptr<FormatReader> precise, std::unique_ptr<FormatReader> coarse)
      : precise_(std::move(precise)), coarse_(std::move(coarse)) {}

  std::optional<InputChunk> next() override { return coarse_->next() ? precise_->next() : std::nullopt; }

 private:
  const std::unique_ptr<FormatReader> precise_;
  const std::unique_ptr<FormatReader> coarse_;
};

class ParquetFile final : public ColumnarFile {
 public:
  explicit ParquetFile(const ReadableFile& file) : file_(as_arrow_file(file)) {
    const std::shared_ptr<parquet::arrow::FileReader> reader = open_reader(arrow::TimeUnit::MICRO);
    metadata_ = reader->parquet_reader()->metadata();
    check(reader->GetSchema(&schema_));
    const parquet::SchemaDescriptor& leaves = *metadata_->schema();
    leaves_of_field_.resize(schema_->num_fields());
    for (int leaf = 0; leaf < leaves.num_columns(); ++leaf) {
      leaves_of_field_.at(leaves.group_node()->FieldIndex(*leaves.GetColumnRoot(leaf))).push_back(leaf);
    }
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      const int64_t rows = metadata_->RowGroup(group)->num_rows();
      if (rows < 0) check(arrow::Status::Invalid("a row group has ", rows, " rows"));
      group_rows_.push_back(rows);
    }
  }

  std::vector<std::string> field_names() const override { return schema_->field_names(); }
  Columns columns() const override { return import_columns(*schema_); }
  std::vector<uint64_t> group_rows() const override { return group_rows_; }

  std::unique_ptr<FormatReader> read_group(size_t group, const FieldPlan& plan, uint64_t first_row) const override try {
    std::vector<int> leaves;
    bool has_precise_int96 = false;
    for (const FieldPlan::Read& read : plan.reads()) {
      for (const int leaf : leaves_of_field_[read.field]) {
        leaves.push_back(leaf);
        const bool is_int96 = metadata_->schema()->Column(leaf)->physical_type() == parquet::Type::INT96;
        has_precise_int96 |= is_int96 && needs_nanoseconds(plan.target(read).type);
      }
    }
    const std::unique_ptr<parquet::RowGroupMetaData> extent = metadata_->RowGroup(static_cast<int>(group));
    const auto read_in = [&](arrow::TimeUnit::type int96_unit) {
      const std::shared_ptr<parquet::arrow::FileReader> reader = open_reader(int96_unit);
      reader->set_batch_size(choose_batch_rows(extent->num_rows(), extent->total_byte_size()));
      const NextBatch next = batches_of(unwrap(reader->GetRecordBatchReader({static_cast<int>(group)}, leaves)));
      return import_batches([reader, next] { return next(); }, plan, first_row);
    };
    if (!has_precise_int96) return read_in(arrow::TimeUnit::MICRO);
    return std::make_unique<CheckedReader>(read_in(arrow::TimeUnit::NANO), read_in(arrow::TimeUnit::MICRO));
  } catch (...) {
    rethrow_as_error();
  }

 private:
  // Only the first reads the footer.
  std::shared_ptr<parquet::arrow::FileReader> open_reader(arrow::TimeUnit::type int96_unit) const {
    constexpr int64_t kBytesPerColumn = int64_t{256} << 10;
    parquet::ReaderProperties pages(budgeted_pool());
    pages.enable_buffered_stream();
    pages.set_buffer_size(kBytesPerColumn);
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties batches(/*use_threads=*/false);
    batches.set_pre_buffer(false);
    batches.set_coerce_int96_timestamp_unit(int96_unit);
    batches.set_arrow_extensions_enabled(true);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(file_, pages, metadata_));
    return unwrap(builder.memory_pool(budgeted_pool())->properties(batches)->Build());
  }

  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::vector<int>> leaves_of_field_;
  std::vector<uint64_t> group_rows_;
};

std::unique_ptr<ColumnarFile> open_parquet(const ReadableFile& file) try {
  return std::make_unique<ParquetFile>(file);
} catch (...) {
  rethrow_as_error();
}

class ParquetWriter final : public BatchWriter {
 public:
  explicit ParquetWriter(const WriteRequest& request)
      : BatchWriter(request, {ExportStyle::Target::parquet, request.settings.output_format_parquet_string_as_string}) {}
  ~ParquetWriter() override { output_->abandon(); }

 private:
  static constexpr size_t kMaxGroupBytes = size_t{256} << 20;  // Before compression. A group is held in memory.

  void open() override {
    parquet::WriterProperties::Builder pages;
    pages.memory_pool(budgeted_pool())
        ->compression(find_codec(settings_.output_format_parquet_compression_method))
        ->max_row_group_length(
            std::max<int64_t>(static_cast<int64_t>(settings_.output_format_parquet_row_group_size), 1))
        ->enable_page_checksum();
    // Only the stored schema keeps the time zones.
    const auto batches = parquet::ArrowWriterProperties::Builder().store_schema()->build();
    writer_ = unwrap(parquet::arrow::FileWriter::Open(*schema_, budgeted_pool(), output_, pages.build(), batches));
  }

  void write_batch(const arrow::RecordBatch& batch, size_t bytes) override {
    if (group_bytes_ >= kMaxGroupBytes) {
      check(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    check(writer_->WriteRecordBatch(batch));
    group_bytes_ += bytes;
  }

  void close() override { check(writer_->Close()); }

  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  size_t group_bytes_ = 0;
};

}  // namespace

void register_parquet(FormatRegistry& registry) {
  Format format = make_columnar_format("Parquet", open_parquet);
  format.make_writer = [](const WriteRequest& request) { return std::make_unique<ParquetWriter>(request); };
  registry.add(std::move(format));
}

}  // namespace varve
