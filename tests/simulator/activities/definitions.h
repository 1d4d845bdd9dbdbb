// tests/simulator/activities/definitions.h: columns and tables that come and go. Each statement fails if it runs twice.
#pragma once

#include "tests/simulator/client.h"

namespace varve::sim {

// Requires the tables of Rows.
class Definitions final : public Activity {
 public:
  explicit Definitions(Client& client) : client_(client) {}

  std::vector<Statement> statements() override;
  void check_at_rest() override;

 private:
  void add_and_drop_column(Machine& machine);
  void create_and_drop_table(Machine& machine);

  Client& client_;

  // By "table.column".
  std::map<std::string, Span> added_;
  std::map<std::string, Span> dropped_;
};

}  // namespace varve::sim
