#include "migrate/dump/export.h"

#include <mariadb/mysqld_error.h>

#include <algorithm>
#include <atomic>

#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "migrate/dump/file_names.h"
#include "migrate/mysql/column_builder.h"
#include "migrate/mysql/hidden_members.h"
#include "migrate/mysql/key_ranges.h"
#include "migrate/mysql/server.h"
#include "migrate/tool/progress_line.h"

namespace varve::dump {
namespace {

constexpr size_t kWrittenAtOnce = 256 << 10;

// Writers queue behind a global read lock that waits for a long statement, so it does not wait for long.
constexpr int kLockSeconds = 10;

struct PlannedTable {
  FoundTable found;
  std::string shown;  // By SHOW CREATE TABLE.
  std::string create;
  mysql::Table schema;
  mysql::Table stored;  // Only the columns that an INSERT can give.

  std::string stem() const { return escape_name(found.name.database) + '.' + escape_name(found.name.table); }
  bool has_snapshots() const {
    return found.engine == "InnoDB" || equals_ignoring_case(found.engine, "RocksDB") || found.engine == "TokuDB";
  }
};

struct Job {
  const PlannedTable* table = nullptr;
  size_t number = 0;
  mysql::KeyRange range;
};

// The N of a table's option AUTO_INCREMENT=N, which any INSERT may change. Empty if it has none.
std::string_view counter_in(std::string_view create) {
  constexpr std::string_view kOption = " AUTO_INCREMENT=";
  const size_t option = create.find(kOption, create.rfind("\n) "));
  if (option == std::string_view::npos) return {};
  create.remove_prefix(option + kOption.size());
  return create.substr(0, create.find_first_not_of("0123456789"));
}

std::string with_counter_of(std::string_view newer, std::string create) {
  const std::string_view counter = counter_in(create);
  if (!counter.empty()) create.replace(counter.data() - create.data(), counter.size(), counter_in(newer));
  return create;
}

// Under SET NAMES binary, MySQL would take the UTF-8 of a default or an ENUM's member for the column's character set.
std::string schema_file(const std::string& create) {
  const bool needs_utf8 = !is_ascii(create) && is_valid_utf8(create);
  return fmt::format("{}{}{};\n", kFileHead, needs_utf8 ? "/*!40101 SET NAMES utf8mb4*/;\n" : "", create);
}

void lock_all_tables(mysql::Connection& connection) try {
  connection.execute(fmt::format("SET lock_wait_timeout = {}", kLockSeconds));
  connection.execute("FLUSH TABLES WITH READ LOCK");
  connection.execute("SET lock_wait_timeout = DEFAULT");
} catch (const mysql::ServerError& error) {
  const char* remedy = error.number() == ER_LOCK_WAIT_TIMEOUT ? "A long statement is running. Try again after it"
                                                              : "The user needs RELOAD";
  throw Error(error.code(), "The global read lock failed. {} {}, or give --consistency none.", error.message(), remedy);
}

class Export {
 public:
  Export(MySqlSessions& sessions, const ExportOptions& options, OutputFolder& folder)
      : sessions_(sessions), options_(options), folder_(folder) {}

  Exported run(const TableChoice& choice) {
    plan_tables(choice);  // What is slow or may fail comes before anybody has to wait.
    const std::optional<mysql::Position> position = begin(choice);
    JobProgress start{.unit = JobProgress::Unit::rows};
    for (const PlannedTable& table : tables_) start.total += table.found.estimated_rows;
    progress_.emplace(start);

    write_rows(false);
    if (options_.takes_lock) sessions_[0].execute("UNLOCK TABLES");
    if (options_.writes_schemas) write_schemas();
    write_rows(true);
    return {tables_.size(), rows_, bytes_, position};
  }

 private:
  // Keeps the plans of tables whose definitions have not changed since the last call.
  void plan_tables(const TableChoice& choice) {
    std::map<SourceTable, PlannedTable> earlier;
    for (PlannedTable& table : std::exchange(tables_, {})) std::swap(earlier[table.found.name], table);
    std::set<SourceTable> names;
    for (const FoundTable& found : find_tables(sessions_[0], choice)) {
      names.insert(found.name);
      tables_.push_back(plan_table(found, std::move(earlier[found.name])));
    }
    choice.require_found(names, "The server");
  }

  PlannedTable plan_table(const FoundTable& found, PlannedTable earlier) try {
    mysql::Connection& connection = sessions_[0];
    const auto& [database, name] = found.name;
    const std::optional<std::string> shown = mysql::show_create_table(connection, database, name);
    if (!shown) throw Error(ErrorCode::UNKNOWN_TABLE, "The table was dropped just now. Run the dump again.");
    if (*shown == with_counter_of(*shown, earlier.shown)) {
      earlier.create = with_counter_of(*shown, earlier.create);
      return earlier;
    }
    PlannedTable table{.found = found, .shown = *shown, .schema = mysql::parse_create_table(*shown)};
    const std::vector<const mysql::Column*> in_doubt = mysql::reveal_members(connection, database, name, table.schema);
    if (!in_doubt.empty() && options_.writes_schemas) mysql::fail_hidden_member(*in_doubt[0]);
    table.create = mysql::spell_out(connection, database, table.shown, table.schema);
    table.stored = mysql::without_generated_columns(table.schema);
    return table;
  } catch (Error& error) {
    error.add_place(found.name.text());
    throw;
  }

  std::optional<mysql::Position> begin(const TableChoice& choice) {
    mysql::Connection& first = sessions_[0];
    if (options_.takes_lock) {
      lock_all_tables(first);
      plan_tables(choice);
    }
    for (const PlannedTable& table : tables_) {
      const std::string& database = table.found.name.database;
      std::string& create = databases_[database];
      if (create.empty()) create = first.rows("SHOW CREATE DATABASE " + mysql::quote_name(database)).at(0).at(1);
    }
    // The largest first, so that no connection is left alone with one at the end.
    std::ranges::stable_sort(tables_, std::greater(), [](const PlannedTable& one) { return one.found.estimated_rows; });
    for (size_t worker = 0; worker < sessions_.size(); ++worker) {
      mysql::begin_snapshot(sessions_[worker]);
      sessions_[worker].execute("SAVEPOINT idle");
    }
    const std::optional<mysql::BinlogStatus> status =
        options_.takes_lock ? mysql::read_binlog_status(first) : std::nullopt;
    return status ? std::optional(status->end) : std::nullopt;
  }

  // Otherwise the snapshot would keep its table locks, and a waiting ALTER would block the other connections for good.
  static void release_tables(mysql::Connection& connection) { connection.execute("ROLLBACK TO SAVEPOINT idle"); }

  void write_schemas() {
    for (const auto& [name, create] : databases_) {
      folder_.write_file(escape_name(name) + std::string(kDatabaseSuffix), schema_file(create));
    }
    sessions_.run(tables_.size(), [&](mysql::Connection& /*unused*/, size_t i) {
      folder_.write_file(tables_[i].stem() + std::string(kSchemaSuffix), schema_file(tables_[i].create));
    });
  }

  void write_rows(bool of_tables_with_snapshots) {
    std::vector<const PlannedTable*> tables;
    for (const PlannedTable& table : tables_) {
      if (!options_.writes_rows || table.has_snapshots() != of_tables_with_snapshots) continue;
      tables.push_back(&table);
      if (table.has_snapshots() || !options_.takes_lock) continue;
      progress_->say(fmt::format("{} is a {} table, so all writers wait until it is dumped.", table.found.name.text(),
                                 table.found.engine));
    }
    std::vector<std::vector<mysql::KeyRange>> ranges(tables.size());
    sessions_.run(tables.size(),
                  [&](mysql::Connection& connection, size_t i) { ranges[i] = split(connection, *tables[i]); });
    std::vector<Job> jobs;
    for (size_t i = 0; i < tables.size(); ++i) {
      for (size_t number = 0; number < ranges[i].size(); ++number)
        jobs.push_back({tables[i], number, ranges[i][number]});
    }
    sessions_.run(jobs.size(), [&](mysql::Connection& connection, size_t i) { write_chunk(connection, jobs[i]); });
  }

  std::vector<mysql::KeyRange> split(mysql::Connection& connection, const PlannedTable& table) const {
    if (options_.chunk_rows == 0 || table.schema.key.empty()) return {{}};
    std::vector<mysql::KeyRange> ranges = mysql::split_by_key(connection, table.found.name.database, table.schema,
                                                              options_.chunk_rows, table.found.estimated_rows);
    release_tables(connection);
    return ranges;
  }

  std::string query_of(const Job& job) const {
    const PlannedTable& table = *job.table;
    std::string sql = fmt::format("SELECT {} FROM {} WHERE {}", mysql::select_list(table.stored),
                                  mysql::quote_name(table.found.name.database, table.found.name.table),
                                  mysql::key_condition(table.schema, job.range));
    if (!options_.where.empty()) sql += fmt::format(" AND ({}\n)", options_.where);
    return table.schema.key.empty() ? sql : sql + " ORDER BY " + mysql::key_order(table.schema);
  }

  std::string file_name(const Job& job, size_t file_number) const {
    const std::string index = options_.chunk_rows > 0 && options_.file_bytes > 0
                                  ? fmt::format("{:09}{:04}", job.number, file_number)
                                  : fmt::format("{:09}", job.number + file_number);
    return fmt::format("{}.{}.{}", job.table->stem(), index, options_.spelling.is_csv ? "csv" : "sql");
  }

  Spelling spelling_of(const PlannedTable& table) const {
    Spelling spelling = options_.spelling;
    spelling.names_columns |= table.stored.columns.size() < table.schema.columns.size() ||
                              table.create.find("INVISIBLE") != std::string::npos;
    return spelling;
  }

  void write_chunk(mysql::Connection& connection, const Job& job) try {
    RowWriter writer(job.table->stored, spelling_of(*job.table));
    std::optional<OutputFolder::File> file;
    size_t files = 0;
    uint64_t unwritten_rows = 0;
    const auto flush = [&] {
      progress_->advance(unwritten_rows, unwritten_rows);
      rows_ += std::exchange(unwritten_rows, 0);
      bytes_ += writer.size();
      file->write(writer.take());
    };
    const auto close = [&] {
      writer.end_file();
      flush();
      file->commit();
      file.reset();
    };
    connection.stream(query_of(job), [&](mysql::Row row) {
      if (!file) {
        file.emplace(folder_, file_name(job, files++));
        writer.begin_file();
      }
      writer.write(row);
      ++unwritten_rows;
      if (options_.file_bytes > 0 && file->size() + writer.size() >= options_.file_bytes) return close();
      if (writer.size() >= kWrittenAtOnce) flush();
    });
    release_tables(connection);
    if (file) close();
  } catch (Error& error) {
    error.add_place(job.table->found.name.text());
    throw;
  }

  MySqlSessions& sessions_;
  const ExportOptions& options_;
  OutputFolder& folder_;
  std::vector<PlannedTable> tables_;
  std::map<std::string, std::string> databases_;  // The CREATE of each.
  std::optional<ProgressLine> progress_;
  std::atomic<uint64_t> rows_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
};

}  // namespace

Exported export_tables(MySqlSessions& sessions, const TableChoice& choice, const ExportOptions& options,
                       OutputFolder& folder) {
  return Export(sessions, options, folder).run(choice);
}

}  // namespace varve::dump
