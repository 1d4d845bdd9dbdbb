// The thread that reads the binlog, and the only one that changes a running follower's state.
//
// A copy needs no snapshot. Every change after a position from before its first chunk is laid over the chunks, so the
// table is exact once the stream has passed a position from after its last chunk.
#include <algorithm>

#include "migrate/follow/applier.h"
#include "migrate/follow/definitions.h"
#include "migrate/follow/source.h"
#include "migrate/follow/workplace.h"
#include "migrate/mysql/binlog/reader.h"
#include "migrate/mysql/hidden_members.h"

namespace varve::follow {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr milliseconds kHeartbeat{100};
constexpr milliseconds kCatchUpSlice{500};
constexpr milliseconds kStandstillCheck{1000};
constexpr milliseconds kPositionPause{5};
constexpr int kPositionAttempts = 400;
constexpr size_t kMostCopiesStartedAtOnce = 100;

constexpr const char* kFileIsGone = "The source has reset its binlog, or lost or purged what was being read.";

// The source cannot give its binlog from `position` on.
struct BinlogLost {
  mysql::Position position;
  bool is_main = true;
  std::string cause;
};

class Stream {
 public:
  Stream(Workplace& work, State& state, Source& source, const std::optional<mysql::Position>& start)
      : work_(work),
        state_(state),
        source_(source),
        is_main_(!start),
        batch_(work.ledger.tables(), work.execution),
        applier_(state, batch_, work.options, source.folds_case(), start),
        reader_(work.options.login, work.cancellation, applier_.position(), kHeartbeat) {}

  const mysql::Position& position() const { return applier_.position(); }

  // Commits the transactions up to the first that ends after `deadline`, or up to `goal`, which may be null.
  void advance(steady_clock::time_point deadline, const mysql::Position* goal = nullptr) {
    const mysql::Position start = position();
    try {
      do {
        const mysql::Event event = reader_.next();
        const bool was_in_transaction = applier_.is_in_transaction();
        applier_.apply(event, reader_.place());
        if (is_main_) track_file(event, was_in_transaction && !applier_.is_in_transaction());
      } while (applier_.is_in_transaction() ||
               (steady_clock::now() < deadline && !(goal && position().includes(*goal))));
    } catch (const mysql::ServerError& error) {
      if (mysql::is_unavailable_binlog(error)) throw BinlogLost{start, is_main_, error.message()};
      throw;
    }
    applier_.settle();
    work_.ledger.commit(state_, batch_.finish(state_));
    batch_.after_commit();
  }

 private:
  // A file that does not end by naming the next was left at a restart, or has been taken from under the stream.
  void track_file(const mysql::Event& event, bool ends_transaction) {
    mysql::BinlogFile& file = state_.file;
    const bool is_in_file = reader_.place().file == file.name;
    if (event.is<mysql::Rotate>()) {
      has_rotated_ |= event.end_offset != 0;
    } else if (event.is<mysql::FileStart>() && (!is_in_file || event.timestamp != file.created)) {
      if (!std::exchange(has_rotated_, false) && !source_.has_file(file))
        throw BinlogLost{state_.position.value(), true, kFileIsGone};
      file = {reader_.place().file, event.timestamp};
    } else if (ends_transaction && is_in_file) {
      file.mark = reader_.mark().value_or(file.mark);
    }
  }

  Workplace& work_;
  State& state_;
  Source& source_;
  const bool is_main_;
  bool has_rotated_ = false;
  Batch batch_;
  Applier applier_;
  mysql::BinlogReader reader_;
};

// From one connection to the first error, which loses all that was not committed.
class Session {
 public:
  explicit Session(Workplace& work)
      : work_(work), state_(*work.ledger.state()), source_(work.options, work.cancellation) {}

  [[noreturn]] void run() {
    check_position();
    prefer_offsets();
    check_loaded_positions();
    check_members();
    Stream main(work_, state_, source_, std::nullopt);
    for (milliseconds interval{0};; interval = work_.options.commit_interval) {
      main.advance(steady_clock::now() + interval);
      check_standstill();
      work_.ledger.set_error(kServerScope, "");
      if (state_.needs_listing) list_tables();
      finish_copies();
      start_copies();
      if (state_.tables != work_.ledger.state()->tables) work_.ledger.commit(state_);
      catch_up();
    }
  }

 private:
  void check_position() {
    if (!state_.position) state_.position = source_.committed_position();
    mysql::Position& position = *state_.position;
    const bool is_same_server = state_.server.empty() || state_.server == source_.server();
    if (is_same_server) check_file();
    if (!is_same_server && !position.gtids) throw BinlogLost{position, true, "The source has another binlog now."};
    if (position.gtids) position_after(position);
    if (!is_same_server) {
      position = {.gtids = position.gtids};
      state_.file = {};
      for (const auto& [name, table] : std::map(state_.tables)) {
        if (table->from && !table->from->gtids) state_.copy_again(name, "Its position was in another server's binlog.");
      }
    }
    state_.server = source_.server();
    if (state_.file.mark.offset == 0 && !position.file.empty()) state_.file = source_.identify_file(position);
  }

  // A reset gives the old GTIDs to new transactions, so they prove nothing.
  void check_file() {
    const mysql::Position& position = state_.position.value();
    if (!position.file.empty() && !source_.end_of_binlog().includes(position))
      throw BinlogLost{position, true, "The source has reset its binlog."};
    if (!source_.has_file(state_.file)) throw BinlogLost{position, true, kFileIsGone};
  }

  // A reset does not end a stream. The server goes on with heartbeats from the end of the file that it has deleted.
  void check_standstill() {
    if (steady_clock::now() < checked_at_ + kStandstillCheck) return;
    checked_at_ = steady_clock::now();
    const mysql::Position place = state_.position.value().without_gtids();
    if (std::exchange(checked_place_, place) == place && source_.end_of_binlog() != place) check_file();
  }

  // Such a table would pass over every change until the binlog happened to get there.
  void check_loaded_positions() {
    for (const auto& [name, table] : std::map(state_.tables)) {
      if (table->phase != Phase::catching_up) continue;
      const mysql::Position& from = table->from.value();
      if ((from.gtids ? source_.committed_position() : source_.end_of_binlog()).includes(from)) continue;
      state_.copy_again(name, fmt::format("The source has not reached {}. It has reset its binlog since the dump, or "
                                          "the dump is of another server.",
                                          from.text()));
    }
  }

  // MariaDB's GTIDs may have gone back between a loaded table's position and the stream's. Offsets never do.
  void prefer_offsets() {
    for (auto& [name, table] : state_.tables) {
      if (table->phase != Phase::catching_up || !source_.is_exact(table->from.value()) ||
          !source_.is_exact(state_.position.value())) {
        continue;
      }
      FollowedTable placed = *table;
      placed.from = table->from->without_gtids();
      table = std::make_shared<FollowedTable>(std::move(placed));
    }
  }

  // A definition that came with a loaded table may hide members.
  void check_members() {
    for (const auto& [name, table] : std::map(state_.tables)) {
      if (table->phase != Phase::catching_up) continue;
      mysql::Table revealed = *table->schema;
      try {
        const bool is_in_doubt = source_.reveal_members(name, revealed) != nullptr;
        if (is_in_doubt || !std::ranges::equal(revealed.columns, table->schema->columns, {}, &mysql::Column::type,
                                               &mysql::Column::type)) {
          state_.copy_again(name, "Its definition may have had ? for another character in an ENUM or a SET.");
        }
      } catch (const mysql::ServerError& error) {
        if (error.code() != ErrorCode::SYNC_MYSQL_USER_ACCESS_ERROR) throw;
        state_.refuse(name, error.message());
      }
    }
  }

  // What the stream has read may take a moment to commit. If it never does, the source has lost it.
  mysql::Position position_after(const mysql::Position& read) {
    for (int attempt = 0; attempt < kPositionAttempts; ++attempt) {
      mysql::Position position = source_.committed_position();
      if (!read.gtids && position.gtids) return source_.end_of_binlog();
      if (position.includes(read)) return position;
      work_.cancellation.sleep_for(kPositionPause);
    }
    throw BinlogLost{read, true, "The source lacks transactions that were already applied."};
  }

  void list_tables() {
    std::erase_if(state_.tables, [&](const auto& entry) { return !work_.options.wants(entry.first); });
    for (const std::string& name : source_.wanted_tables()) {
      if (!state_.find(name)) state_.set(name, {});
    }
    state_.needs_listing = false;
  }

  // The position is read before the schemas, so the stream meets any DDL in between, and starts the copy again.
  void start_copies() {
    std::vector<std::string> names;
    for (const auto& [name, table] : state_.tables) {
      if (table->phase == Phase::waiting && names.size() < kMostCopiesStartedAtOnce) names.push_back(name);
    }
    if (names.empty()) return;
    const mysql::Position from = position_after(state_.position.value());
    for (const std::string& name : names) {
      try {
        start_copy(name, from);
      } catch (const Error& error) {
        const auto* answer = dynamic_cast<const mysql::ServerError*>(&error);
        const bool is_final = answer ? error.code() == ErrorCode::SYNC_MYSQL_USER_ACCESS_ERROR
                                     : error.code() != ErrorCode::QUERY_WAS_CANCELLED;
        if (!is_final) throw;
        state_.refuse(name, error.message());
      }
    }
  }

  void start_copy(const std::string& name, const mysql::Position& from) {
    const std::optional<std::string> create = source_.show_create_table(name);
    if (!create) {
      state_.tables.erase(name);
      return;
    }
    mysql::Table schema = mysql::parse_create_table(*create);
    if (const mysql::Column* column = source_.reveal_members(name, schema)) mysql::fail_hidden_member(*column);
    FollowedTable table = make_table(std::move(schema));
    table.phase = Phase::copying;
    table.note = state_.find(name)->note;
    table.from = from;
    state_.set(name, std::move(table));
  }

  void finish_copies() {
    std::map<TableId, mysql::Position> still_ahead;
    for (auto& [name, table] : state_.tables) {
      if (table->phase != Phase::copying) continue;
      const auto known = finish_lines_.find(table->id);
      if (known == finish_lines_.end() && !work_.ledger.progress(table->id).is_done) continue;
      const mysql::Position line = known == finish_lines_.end() ? source_.end_of_binlog() : known->second;
      if (!state_.position.value().includes(line) || !state_.position->includes(table->from.value())) {
        still_ahead[table->id] = line;
        continue;
      }
      if (std::string refusal = work_.ledger.progress(table->id).refusal; !refusal.empty()) {
        state_.refuse(name,
                      std::move(refusal));  // Only now, since the cause may have been DDL that starts the copy again.
        continue;
      }
      FollowedTable exact = *table;
      exact.phase = Phase::following;
      exact.from.reset();
      table = std::make_shared<FollowedTable>(std::move(exact));
    }
    finish_lines_ = std::move(still_ahead);
  }

  // Tables that came at an earlier position get a second stream. The two take turns, so it ends exactly at the main
  // one.
  void catch_up() {
    const mysql::Position& goal = state_.position.value();
    const mysql::Position* earliest = nullptr;
    for (const auto& [name, table] : state_.tables) {
      if (table->phase != Phase::catching_up || table->from.value().includes(goal)) continue;
      if (!earliest || earliest->includes(*table->from)) earliest = &*table->from;
    }
    if (!earliest) return second_.reset();
    if (!second_ || !earliest->includes(second_->position())) second_.emplace(work_, state_, source_, *earliest);
    second_->advance(steady_clock::now() + kCatchUpSlice, &goal);
  }

  Workplace& work_;
  State state_;
  Source source_;
  std::optional<Stream> second_;
  steady_clock::time_point checked_at_;
  mysql::Position checked_place_;
  std::map<TableId, mysql::Position> finish_lines_;  // Of copies whose last chunk is in.
};

void start_over(Ledger& ledger, const BinlogLost& lost) {
  const std::shared_ptr<const State> before = ledger.state();
  State state = *before;
  const std::string why = fmt::format("The binlog from {} on is gone. {}", lost.position.text(), lost.cause);
  for (const auto& [name, table] : before->tables) {
    if (lost.is_main || (table->phase == Phase::catching_up && lost.position.includes(table->from.value()))) {
      state.copy_again(name, why);
    }
  }
  if (lost.is_main) state = {.version = state.version, .tables = std::move(state.tables)};
  ledger.commit(state);
}

}  // namespace

// A loss costs every copy, so it must be seen twice at the same place before it is believed.
void follow_binlog(Workplace& work) {
  std::optional<mysql::Position> doubted;
  while (true) {
    try {
      try {
        Session(work).run();
      } catch (const BinlogLost& lost) {
        if (std::exchange(doubted, lost.position) != lost.position)
          throw Error(ErrorCode::NETWORK_ERROR, "{}", lost.cause);
        start_over(work.ledger, lost);
        doubted.reset();
      }
    } catch (...) {
      work.cancellation.check();
      work.ledger.set_error(kServerScope, current_error().message());
      work.cancellation.sleep_for(work.options.retry_pause);
    }
  }
}

}  // namespace varve::follow
