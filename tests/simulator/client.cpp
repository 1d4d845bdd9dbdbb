#include "tests/simulator/client.h"

#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

// The errors that a fault may cause. Any other one is a bug.
constexpr std::array kRefusals{ErrorCode::ALL_CONNECTION_TRIES_FAILED, ErrorCode::TABLE_IS_READ_ONLY,
                               ErrorCode::TOO_FEW_LIVE_REPLICAS, ErrorCode::NOT_ENOUGH_SPACE,
                               ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR};
constexpr std::array kDoubts{ErrorCode::NETWORK_ERROR,       ErrorCode::UNKNOWN_STATUS_OF_INSERT,
                             ErrorCode::KEEPER_EXCEPTION,    ErrorCode::TIMEOUT_EXCEEDED,
                             ErrorCode::NO_REPLICA_HAS_PART, ErrorCode::UNFINISHED};

bool is_among(std::span<const ErrorCode> codes, ErrorCode code) { return std::ranges::count(codes, code) > 0; }

}  // namespace

bool Client::is_refusal(ErrorCode code) const {
  if (code == ErrorCode::UNKNOWN_TABLE) return cluster.plan.disaster == Disaster::erased_disk;
  if (code == ErrorCode::CORRUPTED_DATA) return cluster.may_show_damage();
  return is_among(kRefusals, code);
}

Reply Client::send(Machine& machine, const std::string& sql, std::span<const ErrorCode> also_allowed) const {
  trace("{} is sent: {}", machine.name, sql);
  Reply reply = machine.execute(sql);
  if (!reply.error) {
    trace("{} has done: {}", machine.name, sql);
    return reply;
  }
  const std::string failure =
      fmt::format("{} answers {} to {}: {}", machine.name, error_code_name(*reply.error), sql, reply.text);
  if (!is_refusal(*reply.error) && !is_among(kDoubts, *reply.error) && !is_among(also_allowed, *reply.error)) {
    exit_with_failure(failure);
  }
  write_trace(failure);
  return reply;
}

Reply Client::attempt(Machine& machine, const std::string& sql, Span& span) const {
  Reply reply = send(machine, sql);
  span.is_refused = reply.error && is_refusal(*reply.error);
  if (reply.error) return reply;
  span.acknowledged = now();
  faults_.after_acknowledgement(machine);
  return reply;
}

std::string Client::read_from_members(const std::string& sql) const {
  Machine& first = *cluster.members.front();
  std::string expected = require(first, sql);
  for (Machine* member : std::span(cluster.members).subspan(1)) {
    const std::string answer = require(*member, sql);
    if (answer != expected) fail("{}\n{} gives:\n{}{} gives:\n{}", sql, first.name, expected, member->name, answer);
  }
  return expected;
}

std::string require(Machine& machine, const std::string& sql) {
  const Reply reply = machine.execute(sql);
  if (reply.error) fail("With no fault, {} fails {}: {}", machine.name, sql, reply.text);
  return reply.text;
}

std::string on_cluster_or_not(const std::string& table) { return one_in(2) ? table + " ON CLUSTER main" : table; }

}  // namespace varve::sim
