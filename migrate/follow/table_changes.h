// migrate/follow/table_changes.h: what the source's DDL does to a follower's tables. It only edits the state.
//
// Whatever cannot be followed in place makes a table wait for a copy, which finds out what the source has by then.
#pragma once

#include <functional>

#include "migrate/follow/options.h"
#include "migrate/follow/state.h"

namespace varve::follow {

class TableChanges {
 public:
  struct Scope {
    const Options& options;
    bool folds_case = false;  // The source has lower_case_table_names.
    bool is_main = true;      // The main stream takes in new names. Another has only tables that are catching up.

    // Whether the transaction at hand is this stream's to apply to the table.
    std::function<bool(const FollowedTable&)> applies;

    // The follower's name for a table of the source. Nothing if it is not wanted.
    std::optional<std::string> local_name(std::string_view database, std::string_view table) const;
  };

  TableChanges(State& state, Scope scope) : state_(state), scope_(std::move(scope)) {}

  const Scope& scope() const { return scope_; }

  // Returns the table that the statement has emptied, if any.
  FollowedTablePtr apply(const mysql::StatementMeaning& meaning, const mysql::LoggedStatement& statement);

  // These do nothing to a table that the transaction does not apply to.
  void copy_again(const std::string& name, const std::string& why);
  void copy_all_again(const std::string& why);

 private:
  std::optional<std::string> local_name(const mysql::TableName& name) const;
  const FollowedTable* find_exact(const std::string& name) const;
  void apply_to(const std::string& name, mysql::StatementMeaning::Kind kind);
  void alter(const mysql::StatementMeaning& meaning, const mysql::LoggedStatement& statement);
  void rename(const mysql::TableName& from, const mysql::TableName& to);
  void drop(const std::string& name);
  std::vector<std::string> all_names() const;

  State& state_;
  const Scope scope_;
};

}  // namespace varve::follow
