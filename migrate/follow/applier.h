// migrate/follow/applier.h: turns one stream of binlog events into rows of a batch and changes of the state.
//
// Rows are decoded as they come, before their transaction has ended. So a batch may be committed only between
// transactions, and the rare one that takes rows back has its tables copied again. It knows nothing of the network.
// Not thread-safe.
#pragma once

#include <map>

#include "migrate/follow/batch.h"
#include "migrate/follow/table_changes.h"

namespace varve::follow {

class Applier {
 public:
  // The main stream starts at the state's position. With `start`, it is one for tables that are catching up.
  Applier(State& state, Batch& batch, const Options& options, bool folds_case, std::optional<mysql::Position> start);

  const mysql::Position& position() const { return position_; }  // After the last whole transaction.
  bool is_in_transaction() const { return transaction_.has_value(); }

  // `place` is the file and the offset after the event.
  void apply(const mysql::Event& event, const mysql::Position& place);

  // Between transactions: brings the positions in the state up to date, to go with the batch.
  void settle();

 private:
  struct OpenTransaction {
    std::optional<mysql::Gtid> gtid;
    mysql::Position inside;  // A place after its start.
    bool has_begun = false;  // It goes on after a statement.
    bool has_version = false;
    std::map<uint64_t, std::shared_ptr<const mysql::TableMap>> maps = {};  // Under local names. Null if not wanted.
    std::shared_ptr<PreparedChanges> prepared = nullptr;                   // Of an XA transaction.
    std::string xid = {};
  };

  OpenTransaction& transaction();
  bool owns(const FollowedTable& table) const;
  bool applies(const FollowedTable& table);
  PreparedTransactions& prepared() { return changes_.scope().is_main ? state_.prepared : own_prepared_; }

  void on(const mysql::TransactionStart& start);
  void on(const mysql::TableMap& map);
  void on(const mysql::RowsEvent& rows);
  void on(const mysql::LoggedStatement& statement);
  void on(const mysql::Commit& commit);
  void on(const mysql::XaPrepare& prepare);
  void on(const mysql::Rotate& rotate);
  void on(const mysql::Heartbeat& heartbeat);
  void on(const mysql::Incident& incident);
  void on(const mysql::FileStart& /*start*/) {}
  void on(const mysql::Ignored& /*ignored*/) {}

  void add_rows(const mysql::TableMap& map, const mysql::RowsEvent& rows);
  void add_prepared(const PreparedChanges* changes);
  void distrust_gtids();
  void take_back(const std::string& why);
  void abandon();
  void end_transaction();
  void note_time(int64_t seconds);

  State& state_;
  Batch& batch_;
  TableChanges changes_;
  mysql::Position position_;
  mysql::Position settled_;  // Where the batch began.
  const mysql::Position* place_ = nullptr;
  uint32_t timestamp_ = 0;
  std::optional<OpenTransaction> transaction_;
  PreparedTransactions own_prepared_;
};

}  // namespace varve::follow
