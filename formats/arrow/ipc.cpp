// ArrowStream, which is record batches one after another, and Arrow, which adds an index at the end.
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include "config/settings.h"
#include "formats/arrow/export.h"
#include "formats/arrow/formats.h"
#include "formats/arrow/import.h"
#include "formats/arrow/import_types.h"
#include "formats/columnar/columnar_file.h"

namespace varve {
namespace {

namespace ipc = arrow::ipc;

// Swapping the bytes of big-endian data would follow its offsets before anything has checked them.
ipc::IpcReadOptions read_options() {
  return {.memory_pool = budgeted_pool(), .use_threads = false, .ensure_native_endian = false};
}

std::shared_ptr<arrow::Schema> require_little_endian(std::shared_ptr<arrow::Schema> schema) {
  if (schema->is_native_endian()) return schema;
  throw Error(ErrorCode::NOT_IMPLEMENTED, "The Arrow data is big-endian. Write it on a little-endian machine");
}

// Its batches may share dictionaries, so they are all one row group.
class ArrowFile final : public ColumnarFile {
 public:
  explicit ArrowFile(const ReadableFile& file)
      : reader_(unwrap(ipc::RecordBatchFileReader::Open(as_arrow_file(file), read_options()))),
        schema_(require_little_endian(reader_->schema())),
        rows_(unwrap(reader_->CountRows())) {}

  std::vector<std::string> field_names() const override { return schema_->field_names(); }
  Columns columns() const override { return import_columns(*schema_); }
  std::vector<uint64_t> group_rows() const override { return {rows_}; }

  std::unique_ptr<FormatReader> read_group(size_t, const FieldPlan& plan, uint64_t first_row) const override {
    const auto next = [reader = reader_, batch = 0]() mutable {
      return batch < reader->num_record_batches() ? unwrap(reader->ReadRecordBatch(batch++)) : nullptr;
    };
    return import_batches(next, plan, first_row);
  }

 private:
  const std::shared_ptr<ipc::RecordBatchFileReader> reader_;
  const std::shared_ptr<arrow::Schema> schema_;
  const uint64_t rows_;
};

std::shared_ptr<arrow::RecordBatchReader> open_stream(InputStream& input) {
  auto reader = unwrap(ipc::RecordBatchStreamReader::Open(as_arrow_stream(input), read_options()));
  require_little_endian(reader->schema());
  return reader;
}

std::unique_ptr<FormatReader> read_stream(const ReadRequest& request) {
  const std::shared_ptr<arrow::RecordBatchReader> reader = open_stream(request.input);
  // A stream ends with a mark, and whatever follows that would be lost.
  const auto next = [reader, &input = request.input] {
    std::shared_ptr<arrow::RecordBatch> batch = unwrap(reader->Next());
    if (char byte = 0; !batch && input.read(&byte, 1) > 0) {
      throw Error(ErrorCode::INCORRECT_DATA, "More data follows the end of the Arrow stream. Send one at a time");
    }
    return batch;
  };
  return import_batches(next, FieldPlan(reader->schema()->field_names(), request), 0);
}

Columns infer_stream_columns(std::string_view start, const Settings&) {
  MemoryInput input(start);
  return import_columns(*open_stream(input)->schema());
}

class ArrowWriter final : public BatchWriter {
 public:
  ArrowWriter(const WriteRequest& request, bool is_stream)
      : BatchWriter(request, {ExportStyle::Target::arrow, request.settings.output_format_arrow_string_as_string}),
        is_stream_(is_stream) {}
  ~ArrowWriter() override { output_->abandon(); }

 private:
  void open() override {
    const arrow::Compression::type codec = find_codec(settings_.output_format_arrow_compression_method);
    const ipc::IpcWriteOptions options{
        .memory_pool = budgeted_pool(), .codec = unwrap(arrow::util::Codec::Create(codec)), .use_threads = false};
    writer_ = unwrap(is_stream_ ? ipc::MakeStreamWriter(output_, schema_, options)
                                : ipc::MakeFileWriter(output_, schema_, options));
  }

  void write_batch(const arrow::RecordBatch& batch, size_t) override { check(writer_->WriteRecordBatch(batch)); }
  void close() override { check(writer_->Close()); }

  const bool is_stream_;
  std::shared_ptr<ipc::RecordBatchWriter> writer_;
};

}  // namespace

void register_arrow(FormatRegistry& registry) {
  Format file =
      make_columnar_format("Arrow", [](const ReadableFile& bytes) { return std::make_unique<ArrowFile>(bytes); });
  file.make_writer = [](const WriteRequest& request) { return std::make_unique<ArrowWriter>(request, false); };
  registry.add(std::move(file));
  registry.add({.name = "ArrowStream",
                .content_type = kBinaryData,
                .make_writer = [](const WriteRequest& request) { return std::make_unique<ArrowWriter>(request, true); },
                .make_reader = read_stream,
                .infer_columns = infer_stream_columns});
}

}  // namespace varve
