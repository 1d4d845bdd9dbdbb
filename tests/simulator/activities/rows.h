// tests/simulator/activities/rows.h: statements that add, change, delete and read rows, held to a TableModel.
//
// `events` is replicated, and a materialized view may feed `copies` from it. `notes` is a plain table on each member.
// The guest joins and leaves `events`.
#pragma once

#include "tests/simulator/client.h"

namespace varve::sim {

class Rows final : public Activity {
 public:
  // Creates the tables.
  explicit Rows(Client& client);

  std::vector<Statement> statements() override;
  void finish_round() override;
  void check_at_rest() override;

  void insert_events(Machine& machine);

  void note_erased_disk(const Machine& machine);

 private:
  struct Target {
    std::string table;
    TableModel& model;
  };

  Target events() { return {"events", events_}; }
  Target notes(const Machine& machine) { return {"notes", notes_[machine.name]}; }

  // For a statement that changes rows. The name may end in ON CLUSTER.
  Target pick_target(const Machine& machine);

  std::pair<std::string, Batch*> new_batch(const Target& target);
  bool insert(Machine& machine, const Target& target);  // True if it was acknowledged.
  void insert_together(Machine& machine, const Target& target);
  void insert_twice_at_once(Machine& machine, const Target& target);
  void read(Machine& machine, const Target& target, std::span<const ErrorCode> also_allowed = {});
  void compare_with_view(Machine& machine);
  void optimize(Machine& machine);
  void truncate(Machine& machine);
  void drop_partition(Machine& machine);
  void delete_rows(Machine& machine);
  void update_rows(Machine& machine);
  void modify_column(Machine& machine);
  void visit_as_guest(Machine& member);

  Client& client_;
  const Plan& plan_;
  TableModel events_;
  std::map<std::string, TableModel> notes_;  // By machine.
};

}  // namespace varve::sim
