// system.query_log. Each file is a morsel, and so are the rows that are not written yet. Only the columns that a query
// names are computed.
#include <algorithm>

#include "core/vector/builder.h"
#include "query/table/chunk_table.h"
#include "query/table/log_table.h"
#include "query/table/tables.h"
#include "server/watch/query_log.h"
#include "server/watch/query_log_columns.h"
#include "server/watch/watch_tables.h"
#include "sql/parser.h"

namespace varve {
namespace {

struct LogScan {
  QueryLog::Contents contents;
  Columns columns;
  std::vector<const QueryLogColumn*> readers;  // One for each of `columns`.
};

class LogCursor final : public Cursor {
 public:
  explicit LogCursor(const LogScan& scan) : scan_(scan) {}

  void seek(size_t morsel) override {
    const bool is_file = morsel < scan_.contents.files.size();
    file_.reset();
    if (is_file) file_.emplace(scan_.contents.files[morsel]);
    rows_ = ByteReader(is_file ? std::string_view() : scan_.contents.unwritten);
  }

  std::optional<Chunk> next() override {
    std::vector<VectorBuilder> builders;
    builders.reserve(scan_.columns.size());
    for (const Column& column : scan_.columns) builders.emplace_back(column.type);
    Chunk chunk;
    while (chunk.rows < kVectorRows && read_row()) {
      if (row_.event_microseconds() < scan_.contents.oldest_microseconds) continue;
      for (size_t i = 0; i < builders.size(); ++i) builders[i].append_value(scan_.readers[i]->read(row_));
      ++chunk.rows;
    }
    if (chunk.rows == 0) return std::nullopt;
    for (VectorBuilder& builder : builders) chunk.columns.push_back(builder.finish());
    return chunk;
  }

 private:
  bool read_row() {
    while (rows_.at_end()) {
      block_ = file_ ? file_->next_block() : std::nullopt;
      if (!block_) return false;
      rows_ = ByteReader(*block_);
    }
    row_.read(rows_);
    return true;
  }

  const LogScan& scan_;
  std::optional<QueryLogFileReader> file_;
  std::optional<std::string> block_;
  ByteReader rows_{std::string_view()};
  QueryLogRow row_;
};

class LogSource final : public Source {
 public:
  explicit LogSource(LogScan scan) : scan_(std::move(scan)) {}

  size_t start() override { return scan_.contents.files.size() + 1; }
  std::unique_ptr<Cursor> open() override { return std::make_unique<LogCursor>(scan_); }

 private:
  const LogScan scan_;
};

DefinitionPtr define_query_log() {
  Columns columns;
  for (const QueryLogColumn& column : query_log_columns())
    columns.push_back({std::string(column.name), parse_type(column.type)});
  return define_fixed_table("SystemQueryLog", columns, "The statements that this server has been sent lately.");
}

class QueryLogTable final : public LogTable {
 public:
  explicit QueryLogTable(QueryLog& log) : log_(log) {}

  DefinitionPtr definition(const QueryContext& /*context*/) const override { return definition_; }

  SourcePtr scan(const TableScan& request, const QueryContext& /*context*/) const override {
    LogScan scan{.contents = log_.contents()};
    for (const WantedColumn& wanted : request.columns) {
      scan.columns.push_back({wanted.name, definition_->column(wanted.name).type});
      scan.readers.push_back(&*std::ranges::find(query_log_columns(), wanted.name, &QueryLogColumn::name));
    }
    const Columns columns = scan.columns;
    return apply_scan(std::make_unique<LogSource>(std::move(scan)), columns, request);
  }

  void flush() override { log_.flush(); }
  void truncate(const QueryContext& /*context*/) override { log_.clear(); }

 private:
  QueryLog& log_;
  const DefinitionPtr definition_ = define_query_log();
};

}  // namespace

void attach_query_log_table(Tables& tables, QueryLog& log) {
  tables.attach_system_table("query_log", std::make_shared<QueryLogTable>(log));
}

}  // namespace varve
