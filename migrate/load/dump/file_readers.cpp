#include "migrate/load/dump/file_readers.h"

#include <algorithm>

#include "core/text/strings.h"
#include "core/time/time_zone.h"
#include "expr/cast.h"
#include "formats/files/input_file.h"
#include "migrate/dump/row_parser.h"
#include "migrate/load/new_table.h"
#include "migrate/mysql/column_builder.h"
#include "migrate/mysql/schema/translate.h"

namespace varve::load {
namespace {

constexpr size_t kChunkRows = 4 * kVectorRows;
constexpr size_t kChunkBytes = 1 << 20;
constexpr unsigned kMicrosecondDigits = 6;
constexpr int64_t kMicroseconds = kTicksPerSecond[kMicrosecondDigits];

// A ColumnBuilder for text that may be in UTF-8, and for a TIMESTAMP in any zone.
class FieldBuilder {
 public:
  FieldBuilder(const mysql::Table& table, size_t position, bool is_utf8, const TimeZone* zone)
      : values_(in_charset(table.columns[position], is_utf8), table.is_in_key(position)), zone_(zone) {
    const mysql::Column& column = values_.column();
    if (column.type.kind != mysql::Kind::timestamp) return;
    if (!zone) {
      throw Error(ErrorCode::BAD_ARGUMENTS,
                  "The dump does not say in which zone its TIMESTAMP {} is. Give --time-zone with the source's, such "
                  "as UTC.",
                  backquote(column.name));
    }
    if (zone->name() == "UTC") return;
    local_times_.emplace(mysql::Column{column.name, {.kind = mysql::Kind::datetime, .scale = kMicrosecondDigits}});
  }

  void append(const mysql::Field& field) {
    mysql::ColumnBuilder& target = local_times_ ? *local_times_ : values_;
    field ? target.append_text(*field) : target.append_null();
  }

  Vector finish() {
    if (!local_times_) return values_.finish();
    const Vector times = local_times_->finish();
    for (size_t row = 0; row < times.size(); ++row) {
      const int64_t local = times.values<int64_t>()[row];
      const int64_t seconds = floor_divide(local, kMicroseconds);
      values_.append_instant(times.is_null(row) ? 0 : local + (zone_->to_instant(seconds) - seconds) * kMicroseconds);
    }
    return values_.finish();
  }

 private:
  static mysql::Column in_charset(mysql::Column column, bool is_utf8) {
    if (is_utf8 && !column.type.is_binary()) column.type.charset = "utf8mb4";
    return column;
  }

  mysql::ColumnBuilder values_;
  const TimeZone* zone_;
  std::optional<mysql::ColumnBuilder> local_times_;
};

class CheckedInput final : public InputStream {
 public:
  CheckedInput(std::unique_ptr<InputStream> input, std::optional<uint32_t> crc)
      : input_(std::move(input)), expected_(crc) {}

  size_t read(char* into, size_t capacity) override {
    const size_t size = input_->read(into, capacity);
    if (!expected_) return size;
    crc_ = dump::extend_crc(crc_, {into, size});
    if (size > 0 || crc_ == expected_) return size;
    throw Error(ErrorCode::CHECKSUM_DOESNT_MATCH,
                "The file is damaged: it does not have the checksum in the metadata. Copy it again, or dump again.");
  }

 private:
  const std::unique_ptr<InputStream> input_;
  const std::optional<uint32_t> expected_;
  uint32_t crc_ = 0;
};

class TextReader final : public FormatReader {
 public:
  TextReader(FileStore& store, const DumpFile& file, const mysql::Table& table,
             const std::vector<std::string>& generated, const DumpReading& reading)
      : table_(table),
        generated_(generated),
        is_utf8_(file.is_utf8),
        zone_(reading.zone),
        address_(store.address(file.stored.path)),
        file_(store, file.stored),
        input_(file_.unpacked_bytes(), file.crc),
        parser_((file.kind == dump::FileKind::csv ? dump::make_csv_parser : dump::make_sql_parser)(input_,
                                                                                                   reading.dialect)) {}

  std::optional<InputChunk> next() override {
    try {
      return read_chunk();
    } catch (Error& error) {
      error.add_place(fmt::format("{}, near row {}", address_, rows_ + 1));
      throw;
    }
  }

 private:
  std::optional<InputChunk> read_chunk() {
    InputChunk input;
    const uint64_t last_byte = parser_->bytes_taken() + kChunkBytes;
    for (; input.chunk.rows < kChunkRows && parser_->bytes_taken() < last_byte; ++input.chunk.rows, ++rows_) {
      const std::optional<mysql::Row> row = parser_->next();
      if (!row) break;
      if (revision_ != parser_->preamble().revision) prepare(parser_->preamble());
      if (row->size() != targets_.size()) refuse_width(row->size());
      for (size_t i = 0; i < targets_.size(); ++i) {
        if (targets_[i]) targets_[i]->append((*row)[i]);
      }
    }
    if (input.chunk.rows == 0) return std::nullopt;
    for (FieldBuilder& builder : builders_) input.chunk.columns.push_back(builder.finish());
    return input;
  }

  [[noreturn]] void refuse_width(size_t values) const {
    const bool may_lack_invisible = values < targets_.size() && parser_->preamble().columns.empty();
    throw Error(
        ErrorCode::CANNOT_PARSE_TEXT, "The row has {} values for {} columns.{}", values, targets_.size(),
        may_lack_invisible ? " If one is INVISIBLE, mydumper left it out: dump the table with varve dump." : "");
  }

  void prepare(const dump::Preamble& preamble) {
    revision_ = preamble.revision;
    if (builders_.empty()) make_builders(preamble);
    targets_.clear();
    for (const std::string& name : preamble.columns) {
      const std::optional<size_t> position = table_.find_column(name);
      if (!position && std::ranges::count(generated_, name) == 0) {
        throw Error(ErrorCode::NO_SUCH_COLUMN_IN_TABLE,
                    "The schema has no column {}. If this CSV file has no line of names, give --no-header.",
                    backquote(name));
      }
      targets_.push_back(position ? &builders_[*position] : nullptr);
    }
    for (size_t i = 0; i < builders_.size(); ++i) {
      if (preamble.columns.empty()) targets_.push_back(&builders_[i]);
      if (std::ranges::count(targets_, &builders_[i]) == 1) continue;
      throw Error(ErrorCode::NO_SUCH_COLUMN_IN_TABLE,
                  "The file lacks the column {}, or has it twice. Dump the table with varve dump.",
                  backquote(table_.columns[i].name));
    }
  }

  void make_builders(const dump::Preamble& preamble) {
    const bool names_utf8 = preamble.charset.starts_with("utf8");
    if (!names_utf8 && !preamble.charset.empty() && preamble.charset != "binary") {
      throw Error(ErrorCode::NOT_IMPLEMENTED, "SET NAMES {} is not implemented. Dump as binary.", preamble.charset);
    }
    const std::string& zone = preamble.time_zone;
    if (!zone.empty()) zone_ = &TimeZone::get(zone == "+00:00" ? "UTC" : zone);
    builders_.reserve(table_.columns.size());
    for (size_t i = 0; i < table_.columns.size(); ++i) builders_.emplace_back(table_, i, is_utf8_ || names_utf8, zone_);
  }

  const mysql::Table& table_;
  const std::vector<std::string>& generated_;
  const bool is_utf8_;
  const TimeZone* zone_;
  const std::string address_;
  const InputFile file_;
  CheckedInput input_;
  const std::unique_ptr<dump::RowParser> parser_;

  std::vector<FieldBuilder> builders_;  // For each column of the table.
  std::vector<FieldBuilder*> targets_;  // For each field of a row.
  std::optional<uint64_t> revision_;
  uint64_t rows_ = 0;
};

// What Parquet has no type for, such as a SET or a TIME, is there as MySQL's text.
class ParquetReader final : public FormatReader {
 public:
  ParquetReader(FileStore& store, const DumpFile& file, const mysql::Table& table, const DumpReading& reading,
                const ReadRequest& request)
      : address_(store.address(file.stored.path)),
        file_(store, file.stored),
        columns_(mysql::translate_columns(table)) {
    const Format& format = find_input_format("Parquet");
    const Columns stored = file_.columns(format, request.settings).value_or(Columns());
    ReadRequest own{request.input, {}, {}, request.settings, request.execution};
    for (size_t i = 0; i < columns_.size(); ++i) {
      const std::optional<size_t> position = find_column(stored, columns_[i].name);
      if (!position) {
        throw Error(ErrorCode::NO_SUCH_COLUMN_IN_TABLE, "{} lacks the column {}.", address_,
                    backquote(columns_[i].name));
      }
      own.columns.push_back(stored[*position]);
      std::optional<FieldBuilder>& builder = builders_.emplace_back();
      if (stored[*position].type.is_string()) builder.emplace(table, i, true, reading.zone);
    }
    reader_ = file_.read(format, own);
  }

  std::optional<InputChunk> next() override {
    std::optional<InputChunk> input = reader_->next();
    try {
      for (size_t i = 0; input && i < columns_.size(); ++i)
        input->chunk.columns[i] = convert(input->chunk.columns[i], i);
    } catch (Error& error) {
      error.add_place(address_);
      throw;
    }
    return input;
  }

 private:
  Vector convert(const Vector& values, size_t position) {
    std::optional<FieldBuilder>& builder = builders_[position];
    if (!builder) return cast(values, columns_[position].type, CastMode::checked);
    const std::span<const StringRef> texts = values.values<StringRef>();
    for (size_t row = 0; row < texts.size(); ++row)
      builder->append(values.is_null(row) ? mysql::Field() : texts[row].view());
    return builder->finish();
  }

  const std::string address_;
  const InputFile file_;
  const Columns columns_;
  std::vector<std::optional<FieldBuilder>> builders_;
  std::unique_ptr<FormatReader> reader_;
};

}  // namespace

std::unique_ptr<FormatReader> read_dump_text(FileStore& store, const DumpFile& file, const mysql::Table& table,
                                             const std::vector<std::string>& generated, const DumpReading& reading) {
  return std::make_unique<TextReader>(store, file, table, generated, reading);
}

std::unique_ptr<FormatReader> read_dump_parquet(FileStore& store, const DumpFile& file, const mysql::Table& table,
                                                const DumpReading& reading, const ReadRequest& request) {
  return std::make_unique<ParquetReader>(store, file, table, reading, request);
}

}  // namespace varve::load
