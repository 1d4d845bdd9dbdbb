// tests/simulator/workload.h: the clients' statements, and the checks of what they leave behind.
//
// `events` is replicated, and a materialized view may feed `copies` from it. `notes` is a plain table on each member.
// The guest joins and leaves `events`. A seed sends only some kinds of statement.
#pragma once

#include "tests/simulator/faults.h"
#include "tests/simulator/model.h"

namespace varve::sim {

class Workload {
 public:
  // Creates the tables.
  Workload(Cluster& cluster, Faults& faults);

  // Sends one statement. Many fibers may call these at once.
  void send_any();
  void insert_events(Machine& machine);

  // Requires that no fault and no statement is under way. Waits until the cluster is at rest, and checks it.
  void check_at_rest();

 private:
  using Statement = void (Workload::*)(Machine&);

  void insert_notes(Machine& machine);
  void read_events(Machine& machine);
  void read_notes(Machine& machine);
  void optimize(Machine& machine);
  void truncate(Machine& machine);
  void drop_partition(Machine& machine);
  void delete_rows(Machine& machine);
  void update_rows(Machine& machine);
  void modify_column(Machine& machine);
  void add_column(Machine& machine);
  void create_and_drop_table(Machine& machine);
  void visit_as_guest(Machine& member);

  // A table for a statement that changes rows: its name, perhaps with ON CLUSTER, and its model.
  std::pair<std::string, TableModel*> pick_table(const Machine& machine);
  bool insert(Machine& machine, const std::string& table, TableModel& model);  // True if it was acknowledged.
  void read(Machine& machine, const std::string& table, const TableModel& model,
            std::span<const ErrorCode> also_allowed = {});

  // Runs one attempt at a statement, and records what it was told.
  void attempt(Machine& machine, const std::string& sql, Span& span);

  void await_rest();
  std::string read_from_members(const std::string& sql);
  void check_events();
  void check_columns();

  Cluster& cluster_;
  Faults& faults_;
  std::vector<Statement> kinds_;
  const bool has_view_ = one_in(4);

  TableModel events_;
  std::map<std::string, TableModel> notes_;  // By machine.
  uint64_t last_number_ = 0;                 // Of a batch, a column or a table.

  // By "table.column".
  std::map<std::string, Span> added_columns_;
  std::map<std::string, Span> dropped_columns_;
};

}  // namespace varve::sim
