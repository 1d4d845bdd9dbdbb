#include "shards/read/failover.h"

#include <algorithm>
#include <array>

namespace varve::shards {
namespace {

constexpr auto kFaultsOfReplicas = std::to_array<ErrorCode>({
    ErrorCode::ABORTED,
    ErrorCode::ALL_REPLICAS_ARE_STALE,
    ErrorCode::CANNOT_OPEN_FILE,
    ErrorCode::CANNOT_READ_FROM_FILE_DESCRIPTOR,
    ErrorCode::CHECKSUM_DOESNT_MATCH,
    ErrorCode::CORRUPTED_DATA,
    ErrorCode::KEEPER_EXCEPTION,
    ErrorCode::NETWORK_ERROR,
    ErrorCode::NO_FILE_IN_DATA_PART,
    ErrorCode::NO_REPLICA_HAS_PART,
    ErrorCode::TABLE_IS_DROPPED,
    ErrorCode::TOO_MANY_SIMULTANEOUS_QUERIES,
    ErrorCode::UNKNOWN_DATABASE,
    ErrorCode::UNKNOWN_FORMAT_VERSION,
    ErrorCode::UNKNOWN_TABLE,
});

}  // namespace

bool is_fault_of_replica(const Error& error) { return std::ranges::count(kFaultsOfReplicas, error.code()) > 0; }

Failover::Failover(const std::vector<std::string>& replicas) {
  const Freshness freshness = replicas.size() > 1 ? Freshness::whole_log : Freshness::any;
  for (const std::string& node : replicas) attempts_.push_back({node, freshness});
}

void Failover::move_on(const Error& failure) {
  const Attempt failed = attempts_.front();
  attempts_.pop_front();
  std::erase_if(failures_, [&](const auto& earlier) { return earlier.first == failed.node; });
  failures_.emplace_back(failed.node, failure);
  if (failure.code() == ErrorCode::ALL_REPLICAS_ARE_STALE && failed.freshness == Freshness::whole_log)
    attempts_.push_back({failed.node, Freshness::known_log});
}

// If they all say the same, as when the table is missing, that is the code.
Error Failover::verdict(const std::string& shard) const {
  ErrorCode code = failures_.front().second.code();
  std::string reasons;
  for (const auto& [node, failure] : failures_) {
    if (failure.code() != code || code == ErrorCode::NETWORK_ERROR) code = ErrorCode::ALL_CONNECTION_TRIES_FAILED;
    const bool is_sentence = failure.message().ends_with('.') || failure.message().ends_with('?');
    reasons += fmt::format(" {}: {}{}", node, failure.message(), is_sentence ? "" : ".");
  }
  const bool is_missing = code == ErrorCode::UNKNOWN_TABLE || code == ErrorCode::UNKNOWN_DATABASE;
  return {code, "{} has no replica that can answer.{} {}", shard, reasons,
          is_missing ? "Correct the name, or create it there."
                     : "Restore one, or set skip_unavailable_shards = 1 to do without its rows."};
}

}  // namespace varve::shards
