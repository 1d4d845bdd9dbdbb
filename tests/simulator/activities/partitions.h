// tests/simulator/activities/partitions.h: a few rows, one in each partition, that are detached, attached and moved
// between the replicated tables `here` and `there`. Whatever happens, each row stays somewhere, exactly once.
#pragma once

#include "tests/simulator/client.h"

namespace varve::sim {

class Partitions final : public Activity {
 public:
  // Creates and fills the tables.
  explicit Partitions(Client& client);

  std::vector<Statement> statements() override;
  void finish_round() override;
  void check_at_rest() override;

 private:
  void shift(Machine& machine);

  Client& client_;
};

}  // namespace varve::sim
