#include "tests/simulator/workload.h"

#include "tests/simulator/activities/definitions.h"
#include "tests/simulator/activities/partitions.h"
#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

constexpr Time kLongestRecovery = 60s;

constexpr const char* kReplicationLeft =
    "SELECT table, queue_size, log_pointer, log_max_index, readonly_reason, damage_reason FROM system.replicas "
    "WHERE is_readonly OR queue_size > 0 OR log_pointer < log_max_index OR damage_reason != ''";
constexpr const char* kLosses = "SELECT table, loss_reason FROM system.replicas WHERE lost_part_count > 0";
constexpr const char* kQueue = "SELECT table, new_part_name, last_exception FROM system.replication_queue";

// An ON CLUSTER statement may have failed only for lack of time (159) or of space (243), or on damage (246), and then
// on every host.
std::string ddl_left_sql(const Cluster& cluster) {
  return fmt::format(
      "SELECT any(query), groupArray((host, status, exception_text)) FROM system.distributed_ddl_queue GROUP BY entry "
      "HAVING countIf(status != 'Finished') > 0 OR uniqExact(exception_code) > 1 "
      "OR max(exception_code) NOT IN (0, 159, 243{})",
      cluster.may_show_damage() ? ", 246" : "");
}

void await_no_rows(Machine& machine, const std::string& sql, Time deadline) {
  for (Reply reply = machine.execute(sql); reply.error || !reply.text.empty(); reply = machine.execute(sql)) {
    if (now() > deadline) {
      fail("{} does not come to rest. {} gives:\n{}Its queue has:\n{}", machine.name, sql, reply.text,
           machine.execute(kQueue).text);
    }
    sleep(2s);
  }
}

}  // namespace

Workload::Workload(Cluster& cluster, Faults& faults) : client_(cluster, faults) {
  while (!std::ranges::all_of(cluster.machines, &Machine::is_up)) sleep(10ms);
  auto rows = std::make_unique<Rows>(client_);
  rows_ = rows.get();
  activities_.push_back(std::move(rows));
  activities_.push_back(std::make_unique<Definitions>(client_));
  if (one_in(5) && !cluster.plan.may_lose_parts()) activities_.push_back(std::make_unique<Partitions>(client_));

  statements_.assign(6, std::bind_front(&Rows::insert_events, rows_));
  for (const std::unique_ptr<Activity>& activity : activities_) {
    std::ranges::copy_if(activity->statements(), std::back_inserter(statements_), [](auto&) { return one_in(2); });
  }
}

void Workload::send_any() {
  const Activity::Statement& statement = pick(statements_);
  statement(client_.any_member());
}

void Workload::check_at_rest() {
  sleep(kSessionTimeout);  // For messages that are late.
  await_no_rows(client_.any_member(), ddl_left_sql(client_.cluster), now() + kLongestRecovery);
  await_replicas();
  for (const std::unique_ptr<Activity>& activity : activities_) activity->finish_round();
  await_replicas();
  for (const std::unique_ptr<Activity>& activity : activities_) activity->check_at_rest();

  // Healing would otherwise hide a bug that loses a part.
  if (client_.cluster.plan.may_lose_parts()) return;
  for (Machine* member : client_.cluster.members) {
    const std::string losses = require(*member, kLosses);
    if (!losses.empty()) fail("{} reports lost parts, though no only copy was destroyed: {}", member->name, losses);
  }
}

void Workload::await_replicas() const {
  const Time deadline = now() + kLongestRecovery;
  for (Machine& machine : client_.cluster.machines) await_no_rows(machine, kReplicationLeft, deadline);
}

}  // namespace varve::sim
