#include "migrate/follow/status.h"

#include <algorithm>
#include <ctime>

#include "migrate/follow/source.h"

namespace varve::follow {
namespace {

constexpr std::chrono::milliseconds kWaitStep{10};
constexpr std::chrono::seconds kLongestWait{300};

std::string phase_name(Phase phase) {
  switch (phase) {
    case Phase::waiting:
    case Phase::copying: return "copying";
    case Phase::catching_up: return "catching up";
    case Phase::following: return "following";
    case Phase::refused: return "refused";
  }
  VARVE_UNREACHABLE();
}

TableStatus describe(const Ledger& ledger, const State& state, const std::string& name, const FollowedTable& table) {
  TableStatus status{ledger.database(), name, phase_name(table.phase)};
  status.last_error = table.note;
  if (table.phase == Phase::refused) return status;
  if (table.has_rows()) {
    const bool is_behind = table.phase == Phase::catching_up;
    if (const auto& position = is_behind ? table.from : state.position) status.position = position->text();
    const int64_t time = is_behind ? state.catch_up_time : state.source_time;
    if (time > 0 && table.phase != Phase::copying) status.lag_seconds = std::max<int64_t>(0, std::time(nullptr) - time);
    status.copied_rows = ledger.progress(table.id).rows;
    if (std::string error = ledger.error(table.id); !error.empty()) status.last_error = std::move(error);
  }
  if (std::string error = ledger.error(); !error.empty()) {
    status.state = "stalled";
    status.last_error = std::move(error);
  }
  if (state.is_paused) status.state = "paused";
  return status;
}

bool is_current(const State& state, const mysql::Position& goal) {
  const auto is_settled = [](const auto& entry) { return entry.second->phase >= Phase::following; };
  return state.position && state.position->includes(goal) && !state.needs_listing &&
         std::ranges::all_of(state.tables, is_settled);
}

std::string first_error(const Ledger& ledger) {
  for (const std::shared_ptr<const State> state = ledger.state(); const auto& [name, table] : state->tables) {
    if (std::string error = ledger.error(table->id); !error.empty()) return error;
  }
  return ledger.error();
}

}  // namespace

std::vector<TableStatus> describe_tables(const Ledger& ledger) {
  const std::shared_ptr<const State> state = ledger.state();
  std::vector<TableStatus> rows;
  rows.reserve(state->tables.size());
  for (const auto& [name, table] : state->tables) rows.push_back(describe(ledger, *state, name, *table));
  return rows;
}

void explain_unreadable(const Ledger& ledger, std::string_view name) {
  const std::shared_ptr<const State> state = ledger.state();
  const FollowedTable* table = state->find(name);
  if (!table) return;
  const std::string title = QualifiedName{ledger.database(), std::string(name)}.text();
  if (table->phase == Phase::refused)
    throw Error(ErrorCode::NOT_IMPLEMENTED, "{} is not followed. {} ALTER DATABASE ... RELOAD TABLE tries again.",
                title, table->note);
  throw Error(
      ErrorCode::UNKNOWN_TABLE,
      "Table {} is still arriving from MySQL. system.followed_tables shows how far it is, and ALTER DATABASE ... "
      "SYNC waits for it.",
      title);
}

void wait_until_current(const Ledger& ledger, const Options& options, const QueryContext& context) {
  mysql::Cancellation never;
  Source source(options, never);
  const mysql::Position goal = source.end_of_binlog();
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  // A position past the end of the binlog, or in a file that is gone, is from before a reset, which the follower has
  // yet to notice.
  const auto has_arrived = [&](const State& state) {
    return state.server == source.server() && is_current(state, goal) &&
           source.end_of_binlog().includes(state.position.value()) && source.has_file(state.file);
  };
  for (auto state = ledger.state(); !has_arrived(*state); state = ledger.state()) {
    context.execution.check();
    context.tables.snapshot()->require_database(ledger.database());
    if (state->is_paused) throw Error(ErrorCode::ABORTED, "The follower is paused. Run ALTER DATABASE ... RESUME.");
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorCode::TIMEOUT_EXCEEDED, "The follower has not caught up in {} seconds, and goes on. {}",
                  kLongestWait.count(), first_error(ledger));
    }
    never.sleep_for(kWaitStep);
  }
}

}  // namespace varve::follow
