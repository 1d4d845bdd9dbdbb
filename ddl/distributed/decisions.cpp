#include "ddl/distributed/decisions.h"

#include <algorithm>

#include "core/text/strings.h"

namespace varve {
namespace {

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

template <typename Predicate>
std::vector<std::string> hosts_where(std::span<const HostProgress> progress, Predicate predicate) {
  std::vector<std::string> hosts;
  for (const HostProgress& host : progress) {
    if (predicate(host)) hosts.push_back(host.host);
  }
  return hosts;
}

bool has_failed(const HostProgress& host) { return host.outcome && !host.outcome->ok(); }
bool has_succeeded(const HostProgress& host) { return host.outcome && host.outcome->ok(); }
bool is_unfinished(const HostProgress& host) { return !host.outcome; }

std::string sentence_about(std::string_view opening, const std::vector<std::string>& hosts) {
  return hosts.empty() ? "" : fmt::format(" {}: {}.", opening, join(hosts, ", "));
}

}  // namespace

std::vector<std::string> hosts_of(const ClusterConfig& cluster) {
  std::vector<std::string> hosts;
  for (const ShardConfig& shard : cluster.shards) {
    for (const std::string& replica : shard.replicas) {
      if (!contains(hosts, replica)) hosts.push_back(replica);
    }
  }
  return hosts;
}

bool is_passing_fault(ErrorCode code, bool runs_query) {
  switch (code) {
    case ErrorCode::KEEPER_EXCEPTION:
    case ErrorCode::TABLE_IS_READ_ONLY:
    case ErrorCode::ABORTED:
    case ErrorCode::QUERY_WAS_CANCELLED:
    case ErrorCode::CANNOT_SCHEDULE_TASK:
    case ErrorCode::CANNOT_OPEN_FILE:
    case ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR:
    case ErrorCode::UNKNOWN_STATUS_OF_INSERT: return true;
    case ErrorCode::NOT_ENOUGH_SPACE:
    case ErrorCode::MEMORY_LIMIT_EXCEEDED: return !runs_query;
    default: return false;
  }
}

bool is_removable(const DdlEntry& entry, std::span<const HostProgress> progress, const Config& config) {
  const auto unfinished = hosts_where(progress, is_unfinished);
  if (unfinished.empty()) return true;
  const auto cluster = config.clusters.find(entry.cluster);
  if (cluster == config.clusters.end()) return false;
  const auto members = hosts_of(cluster->second);
  const auto was_taken_out = [&](const std::string& host) { return entry.lists(host) && !contains(members, host); };

  // Another node's configuration may be older than the entry, and lack a host that has only just been added.
  const bool knows_of_removals = entry.initiator == config.node || was_taken_out(entry.initiator);
  return knows_of_removals && std::all_of(unfinished.begin(), unfinished.end(), was_taken_out);
}

std::optional<Error> overall_failure(const DdlPaths& paths, std::span<const HostProgress> progress,
                                     std::chrono::milliseconds timeout) {
  const auto failed = hosts_where(progress, has_failed);
  const auto unfinished = hosts_where(progress, is_unfinished);
  const std::string others =
      sentence_about("Unfinished", unfinished) + sentence_about("Succeeded on", hosts_where(progress, has_succeeded));

  if (!failed.empty()) {
    const DdlOutcome& first = *std::find_if(progress.begin(), progress.end(), has_failed)->outcome;
    return Error(static_cast<ErrorCode>(first.status), "There was an error on {}: {}{}{}{}", failed[0], first.error,
                 first.error.ends_with('.') || first.error.ends_with('?') ? "" : ".",
                 sentence_about("Also failed on", {failed.begin() + 1, failed.end()}), others);
  }
  if (unfinished.empty()) return std::nullopt;
  const auto active = hosts_where(progress, [](const HostProgress& host) { return host.active; });
  return Error(
      ErrorCode::TIMEOUT_EXCEEDED,
      "Watching task {} is executing longer than distributed_ddl_task_timeout (={}) seconds. There are {} "
      "unfinished hosts ({} of them are currently active), they are going to execute the query in background.{} "
      "Follow it in system.distributed_ddl_queue.",
      paths.entry(), std::chrono::duration<double>(timeout).count(), unfinished.size(), active.size(), others);
}

}  // namespace varve
