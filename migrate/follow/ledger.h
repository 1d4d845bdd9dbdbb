// migrate/follow/ledger.h: a follower's state in the journal, and the tables that go with it.
//
// Each commit makes the database's tables agree with the state, in the record that also has the rows. The password is
// an entry of its own, which nothing shows or copies.
//
// Thread-safe, but only one thread at a time may load or commit.
#pragma once

#include <chrono>
#include <mutex>

#include "migrate/follow/state.h"
#include "query/table/tables.h"

namespace varve::follow {

class Ledger {
 public:
  Ledger(Tables& tables, std::string database) : tables_(tables), database_(std::move(database)) {}

  const std::string& database() const { return database_; }
  Tables& tables() const { return tables_; }

  void load();
  std::shared_ptr<const State> state() const;

  // A state in which only the position has moved is written now and then, since reading that part again is harmless.
  // `definition`, unless empty, becomes the database's.
  void commit(const State& next, const Transaction& rows = {}, const std::string& definition = {});

  void write_first_state(const State& state, Transaction& record) const;  // For CREATE DATABASE.
  void erase(Transaction& record) const;

  std::string password() const;
  void write_password(const std::string& password, Transaction& record) const;

  CopyProgress progress(TableId table) const;
  static void write_progress(TableId table, const CopyProgress& progress, Transaction& record);

  // What went wrong last, until that work succeeds: of a table's copy, or for kServerScope of the whole follower.
  std::string error(TableId scope = kServerScope) const;
  void set_error(TableId scope, const std::string& message);
  void clear_errors();

 private:
  std::string key(std::string_view suffix) const;
  void write_tables(const State& before, const State& next, Transaction& record) const;
  void arrange_tables(const State& before, const State& next, bool renames_all, Transaction& record) const;
  void log_changes(const State& before, const State& next) const;

  Tables& tables_;
  const std::string database_;
  std::optional<mysql::Position> written_position_;
  std::chrono::steady_clock::time_point written_at_;

  mutable std::mutex mutex_;
  std::shared_ptr<const State> state_ = std::make_shared<State>();
  std::map<TableId, std::string> errors_;
};

}  // namespace varve::follow
