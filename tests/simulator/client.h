// tests/simulator/client.h: how statements are sent, and which errors they may get.
#pragma once

#include <span>

#include "tests/simulator/faults.h"
#include "tests/simulator/model.h"

namespace varve::sim {

inline constexpr const char* kSequential = " SETTINGS select_sequential_consistency = 1";

// Many fibers may use it at once.
class Client {
 public:
  Client(Cluster& cluster, Faults& faults) : cluster(cluster), faults_(faults) {}

  // An error that no fault can cause fails the seed.
  Reply send(Machine& machine, const std::string& sql, std::span<const ErrorCode> also_allowed = {}) const;

  // Sends one attempt at a statement, and records in `span` what it was told.
  Reply attempt(Machine& machine, const std::string& sql, Span& span) const;

  Machine& any_member() const { return *pick(cluster.members); }
  uint64_t new_number() { return ++last_number_; }  // For a batch, a column or a table.

  // For when there is no fault. Fails the seed unless all members give the same answer.
  std::string read_from_members(const std::string& sql) const;

  Cluster& cluster;

 private:
  bool is_refusal(ErrorCode code) const;

  Faults& faults_;
  uint64_t last_number_ = 0;
};

// For when there is no fault. Any error fails the seed.
std::string require(Machine& machine, const std::string& sql);

std::string on_cluster_or_not(const std::string& table);

// One kind of thing that clients do, on tables of its own.
class Activity {
 public:
  using Statement = std::function<void(Machine&)>;

  virtual ~Activity() = default;

  // What a seed may choose to send.
  virtual std::vector<Statement> statements() = 0;

  // Called while no fault and no statement is under way: first, and then again once the queues are empty.
  virtual void finish_round() {}
  virtual void check_at_rest() = 0;
};

}  // namespace varve::sim
