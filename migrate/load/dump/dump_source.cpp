#include "migrate/load/dump/dump_source.h"

#include <algorithm>

#include "core/text/strings.h"
#include "core/time/time_zone.h"
#include "expr/cast.h"
#include "formats/files/input_file.h"
#include "migrate/load/files/stores.h"
#include "migrate/load/new_table.h"
#include "migrate/mysql/schema/translate.h"
#include "migrate/tool/progress_line.h"
#include "migrate/tool/stop.h"
#include "sql/parser.h"

namespace varve::load {

// Gives a file's rows in the columns of the table, which its user may have made with other types and more columns.
class DumpSource::Reader final : public FormatReader {
 public:
  Reader(DumpSource& source, size_t index, const ReadRequest& request, std::atomic<uint64_t>& bytes_read)
      : result_(source.checksums_[index]),
        columns_(request.columns),
        positions_(source.positions_in(columns_)),
        hasher_(columns_, positions_),
        store_(make_metered_store(source.store_, bytes_read)) {
    const DumpFile& file = source.table_.files[index];
    if (!source.schema_) {
      reader_ = bare_file_.emplace(*store_, file.stored)
                    .read(find_input_format("Parquet"),
                          {request.input, source.columns_, {}, request.settings, request.execution});
    } else if (file.kind == dump::FileKind::parquet) {
      reader_ = read_dump_parquet(*store_, file, source.stored_schema_, source.reading_, request);
    } else {
      reader_ = read_dump_text(*store_, file, source.stored_schema_, source.generated_, source.reading_);
    }
  }

  std::optional<InputChunk> next() override {
    const std::optional<InputChunk> read = reader_->next();
    if (!read) {
      result_ = checksum_;
      return std::nullopt;
    }
    const size_t rows = read->chunk.rows;
    InputChunk input{.chunk = {.columns = std::vector<Vector>(columns_.size()), .rows = rows},
                     .omitted = std::vector<Buffer>(columns_.size())};
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Type& type = columns_[i].type;
      if (const auto own = std::ranges::find(positions_, i); own != positions_.end()) {
        input.chunk.columns[i] = cast(read->chunk.columns[own - positions_.begin()], type, CastMode::checked);
      } else {
        input.chunk.columns[i] = Vector::constant(type, type.default_value(), rows);
        input.omitted[i] = Buffer::copy_of(std::string(rows, 1));
      }
    }
    checksum_.add(hasher_.checksum(input.chunk));
    return input;
  }

 private:
  std::optional<Checksum>& result_;
  const Columns columns_;
  const std::vector<size_t> positions_;
  RowHasher hasher_;
  Checksum checksum_;
  const std::unique_ptr<FileStore> store_;
  std::optional<InputFile> bare_file_;
  std::unique_ptr<FormatReader> reader_;
};

DumpSource::DumpSource(FileStore& store, const DumpedTable& table, const DumpReading& reading, const Settings& settings)
    : store_(store), table_(table), reading_(reading), settings_(settings), checksums_(table.files.size()) {
  const auto is_parquet = [](const DumpFile& file) { return file.kind == dump::FileKind::parquet; };
  if (!table.create.empty()) {
    schema_ = mysql::parse_create_table(table.create);
    stored_schema_ = mysql::without_generated_columns(*schema_);
    columns_ = mysql::translate_columns(stored_schema_);
    for (const mysql::Column& column : schema_->columns) {
      if (column.is_generated) generated_.push_back(column.name);
    }
  } else if (!table.files.empty() && std::ranges::all_of(table.files, is_parquet)) {
    for (const DumpFile& file : table.files) {
      const Columns own = InputFile(store, file.stored).columns(find_input_format("Parquet"), settings).value();
      columns_ = columns_.empty() ? own : merge_columns(columns_, own);
    }
  } else {
    throw Error(ErrorCode::FILE_DOESNT_EXIST, "Its file {}{} is missing or empty. Dump the table with its schema.",
                table.name.text(), dump::kSchemaSuffix);
  }
  for (size_t i = 0; i < table.files.size(); ++i) {
    const StoredFile& file = table.files[i].stored;
    inputs_.push_back(
        {.address = store.address(file.path),
         .version = fmt::format("{} {} {}", file.size, file.version, reading.zone ? reading.zone->name() : ""),
         .bytes = file.size,
         .open = [this, i](const ReadRequest& request, std::atomic<uint64_t>& bytes_read) {
           return std::make_unique<Reader>(*this, i, request, bytes_read);
         }});
  }
}

ast::CreateTable DumpSource::plain_definition() const {
  ast::CreateTable create = mysql::translate_table(stored_schema_, mysql::Layout::plain);
  if (schema_) return create;
  for (const auto& [name, type] : columns_) create.columns.push_back({name, type_to_ast(type)});
  return create;
}

std::vector<size_t> DumpSource::positions_in(const Columns& columns) const {
  std::vector<size_t> positions;
  for (const Column& own : columns_) {
    const std::optional<size_t> position = find_column(columns, own.name);
    if (!position) {
      throw Error(ErrorCode::NO_SUCH_COLUMN_IN_TABLE,
                  "The table exists, and has no column {}. Add it, or drop the table.", backquote(own.name));
    }
    positions.push_back(*position);
  }
  return positions;
}

Checksum DumpSource::checksum(const Columns& columns, size_t threads) {
  JobProgress start;
  for (size_t i = 0; i < inputs_.size(); ++i) start.total += checksums_[i] ? 0 : inputs_[i].bytes;
  ProgressLine progress(start);
  ThreadPool pool(threads - 1);
  const Execution execution(pool, threads);
  execution.for_each(inputs_.size(), [&](size_t /*worker*/, size_t i) {
    if (checksums_[i]) return;
    MemoryInput no_stream("");
    std::atomic<uint64_t> bytes_read = 0;
    Reader reader(*this, i, {no_stream, columns, {}, settings_, execution}, bytes_read);
    while (const std::optional<InputChunk> input = reader.next()) {
      check_stop();
      progress.advance(bytes_read.exchange(0), input->chunk.rows);
    }
  });
  Checksum total;
  for (const std::optional<Checksum>& checksum : checksums_) total.add(checksum.value());
  return total;
}

}  // namespace varve::load
