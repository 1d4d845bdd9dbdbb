// The thread that copies tables. Each chunk is one short query and one commit, which also notes the chunk's last key.
// Tables take turns, so a small one does not wait for a large one.
#include <algorithm>

#include "migrate/follow/source.h"
#include "migrate/follow/staging.h"
#include "migrate/follow/workplace.h"
#include "migrate/mysql/column_builder.h"
#include "migrate/mysql/schema/translate.h"

namespace varve::follow {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr milliseconds kIdlePause{50};
constexpr milliseconds kLongestRetryPause{60'000};
constexpr size_t kChunkRows = 4 * kVectorRows;

// Whether only a change on the source can help.
bool is_lasting(const Error& error) {
  return error.code() == ErrorCode::NOT_IMPLEMENTED || error.code() == ErrorCode::CANNOT_PARSE_TEXT ||
         error.code() == ErrorCode::SYNC_MYSQL_USER_ACCESS_ERROR;
}

class ChunkWriter {
 public:
  ChunkWriter(Workplace& work, const FollowedTable& table, CopyProgress progress)
      : table_(table),
        progress_(std::move(progress)),
        rows_(*table.schema),
        staging_(work.ledger.tables(), work.execution, table) {}

  void add(mysql::Row row) {
    rows_.append(row);
    const std::vector<size_t>& key = table_.schema->key;
    progress_.last_key.resize(key.size());
    for (size_t i = 0; i < key.size(); ++i) progress_.last_key[i] = row[key[i]].value();
    ++progress_.rows;
    for (const mysql::Field& field : row) bytes_ += sizeof(StringRef) + field.value_or("").size();
    if (rows_.size() == kChunkRows) end_chunk();
    if (bytes_ >= kStagedBytes) stage();
  }

  uint64_t rows_so_far() const { return progress_.rows; }

  void commit(Catalog& catalog, bool is_last) {
    stage();
    progress_.is_done = is_last;
    Transaction record;
    staging_.write(record);
    Ledger::write_progress(table_.id, progress_, record);
    catalog.commit(record);
    staging_.after_commit();
  }

 private:
  void end_chunk() {
    Chunk chunk = rows_.finish();
    chunk.columns.push_back(Vector::constant(TypeId::int8, 1, chunk.rows));
    chunk.columns.push_back(Vector::constant(TypeId::uint64, mysql::kCopiedVersion, chunk.rows));
    staging_.add(std::move(chunk));
  }

  void stage() {
    end_chunk();
    staging_.stage(table_.definition);
    bytes_ = 0;
  }

  const FollowedTable& table_;
  CopyProgress progress_;
  mysql::RowBuilder rows_;
  Staging staging_;
  size_t bytes_ = 0;
};

class Copier {
 public:
  explicit Copier(Workplace& work) : work_(work) {}

  // Copies a chunk of each table that needs one. False if none does.
  bool run_round() {
    bool has_copied = false;
    for (const std::shared_ptr<const State> state = work_.ledger.state(); const auto& [name, table] : state->tables) {
      if (table->phase != Phase::copying) continue;
      const auto retry = retries_.find(table->id);
      if (retry == retries_.end() || steady_clock::now() >= retry->second.due) has_copied |= try_chunk(name, *table);
    }
    if (!has_copied) connection_.reset();
    return has_copied;
  }

 private:
  struct Retry {
    milliseconds pause{0};
    steady_clock::time_point due;
  };

  bool try_chunk(const std::string& name, const FollowedTable& table) {
    try {
      const CopyProgress progress = work_.ledger.progress(table.id);
      if (progress.is_done) return false;
      copy_or_refuse(name, table, progress);
      retries_.erase(table.id);
      work_.ledger.set_error(table.id, "");
      return true;
    } catch (...) {
      work_.cancellation.check();
      connection_.reset();
      Error error = current_error();
      if (error.code() == ErrorCode::TABLE_IS_DROPPED) return false;  // Its copy has started again.
      Retry& retry = retries_[table.id];
      const bool may_grow = error.code() != ErrorCode::NETWORK_ERROR;
      retry.pause = std::max(work_.options.retry_pause,
                             std::min(may_grow ? 2 * retry.pause : milliseconds(0), kLongestRetryPause));
      retry.due = steady_clock::now() + retry.pause;
      error.add_place("The copy of " + mysql::quote_name(name));
      work_.ledger.set_error(table.id, error.message());
      return false;
    }
  }

  void copy_or_refuse(const std::string& name, const FollowedTable& table, const CopyProgress& progress) {
    try {
      copy_chunk(name, table, progress);
    } catch (const Error& error) {
      if (!is_lasting(error)) throw;
      connection_.reset();
      Transaction record;
      Ledger::write_progress(table.id, {.is_done = true, .refusal = error.message()}, record);
      work_.ledger.tables().catalog().commit(record);
    }
  }

  void copy_chunk(const std::string& name, const FollowedTable& table, const CopyProgress& progress) {
    const Options& options = work_.options;
    const auto started = steady_clock::now();
    if (!connection_) connection_.emplace(options.login, &work_.cancellation);
    if (progress.rows == 0 && !table.from.value().gtids) wait_for_writers(*connection_, options.database, name);

    const uint64_t rate = options.copy_rows_per_second;
    const uint64_t limit = rate == 0 ? options.copy_chunk_rows : std::min(rate, options.copy_chunk_rows);
    const mysql::Table& schema = *table.schema;
    ChunkWriter writer(work_, table, progress);
    connection_->stream(
        fmt::format("SELECT {} FROM {} WHERE {} ORDER BY {} LIMIT {}", mysql::select_list(schema),
                    mysql::quote_name(options.database, name),
                    mysql::key_condition(schema, {.after = progress.last_key}), mysql::key_order(schema), limit),
        [&](mysql::Row row) { writer.add(row); });
    const uint64_t rows = writer.rows_so_far() - progress.rows;
    writer.commit(work_.ledger.tables().catalog(), rows < limit);
    if (rate == 0) return;
    const auto due = started + std::chrono::microseconds(rows * 1'000'000 / rate);
    work_.cancellation.sleep_for(std::chrono::ceil<milliseconds>(due - steady_clock::now()));
  }

  Workplace& work_;
  std::optional<mysql::Connection> connection_;
  std::map<TableId, Retry> retries_;
};

}  // namespace

void copy_tables(Workplace& work) {
  for (Copier copier(work);;) work.cancellation.sleep_for(copier.run_round() ? milliseconds(0) : kIdlePause);
}

}  // namespace varve::follow
