// formats/format.h: the data formats by name, and what each of them offers: rows to bytes, and bytes to rows.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/io/stream.h"
#include "core/run/execution.h"
#include "core/vector/chunk.h"
#include "expr/context.h"
#include "sql/parser.h"

namespace varve {

class ColumnarFile;
class ReadableFile;
struct Settings;

// What is known about a result only after its last row.
struct ResultSummary {
  std::optional<Chunk> totals;  // The one row of WITH TOTALS.
  std::optional<uint64_t> rows_before_limit;
  double elapsed_seconds = 0;
  uint64_t rows_read = 0;
  uint64_t bytes_read = 0;
};

// Used by one thread. Nothing reaches the stream before the first call, which also writes the format's header.
class FormatWriter {
 public:
  virtual ~FormatWriter() = default;

  virtual void write(const Chunk& chunk) = 0;  // Vectors of any form.
  virtual void finish(const ResultSummary& summary) = 0;
};

// What it refers to must outlive the writer.
struct WriteRequest {
  OutputStream& output;
  Columns columns;
  const Settings& settings;
  uint64_t client_protocol_version = 0;  // Chooses among the layouts of Native.
};

// Rows that were read, as a flat vector for each of the request's columns, in the request's order and types.
struct InputChunk {
  Chunk chunk;

  // For each column, a byte for each row: 1 where the input gave no value, so the vector holds the type's default.
  // Empty where every row has a value, and for a column that has no DEFAULT.
  std::vector<Buffer> omitted;
};

// Used by one thread, which the statement's other workers help. It holds a few megabytes for each of them.
class FormatReader {
 public:
  virtual ~FormatReader() = default;

  // The next rows in the input's order, never none; nothing at the end. A chunk has about a megabyte of the input,
  // and its strings keep those bytes alive. Throws at the first bad row, naming its place.
  virtual std::optional<InputChunk> next() = 0;
};

// A row of text that could not be read.
struct RejectedRow {
  uint64_t line = 0;  // Where it starts in the input, from 1.
  std::string text;   // As it was written, with its line end.
  Error error;        // Names the row and the column.
};

// What it refers to must outlive the reader.
struct ReadRequest {
  InputStream& input;
  Columns columns;
  std::vector<bool> has_default;  // For each column. Empty if none has a DEFAULT.
  const Settings& settings;
  const Execution& execution;

  // For the expressions in Values.
  FunctionContext functions;
  const QueryParameters* parameters = nullptr;

  // The bytes of `input` again, where they can be read in any order. Spares Parquet and ORC a temporary copy.
  const ReadableFile* file = nullptr;
  std::string temporary_folder;  // For that copy. Empty for the system's.

  // For each column, or empty if all are used. A reader need not read an unused one, and may give any vector for it.
  std::vector<bool> is_unused;

  // If it is set, a text format hands it each bad row, in order and from next(), and goes on. It may throw. What leaves
  // the start of the next row in doubt, such as a quote that never closes, is still thrown.
  std::function<void(const RejectedRow&)> reject;
};

inline constexpr size_t kInferredBytes = size_t{8} << 20;

struct Format {
  std::string name;
  std::string content_type;
  std::function<std::unique_ptr<FormatWriter>(const WriteRequest&)> make_writer;  // Empty if it is only for input.
  std::function<std::unique_ptr<FormatReader>(const ReadRequest&)> make_reader;   // Empty if it is only for output.

  // `text` is the whole input or its first kInferredBytes, followed by a Buffer's padding. Empty for a format whose
  // data does not tell its columns.
  std::function<Columns(std::string_view text, const Settings&)> infer_columns;

  // For a format that keeps an index of its columns and row groups. The file must outlive the result.
  std::function<std::unique_ptr<ColumnarFile>(const ReadableFile&)> open_file;
};

// By its name or an alias, in any letter case; `name` is then the main one. Throws UNKNOWN_FORMAT.
const Format& find_format(std::string_view name);

// These also throw for a format that goes only the other way.
const Format& find_input_format(std::string_view name);
const Format& find_output_format(std::string_view name);

bool is_format(std::string_view name);

std::span<const Format> all_formats();

}  // namespace varve
