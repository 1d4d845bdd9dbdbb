#include "backup/run.h"

#include <list>

#include "backup/reader.h"
#include "backup/remote_job.h"
#include "backup/writer.h"
#include "core/text/strings.h"
#include "shards/service.h"

namespace varve::backup {
namespace {

using Jobs = std::list<RemoteJob>;

// So that a table whose path has no {shard}, which every shard has backed up, gets its rows once.
void forget_repeated_rows(std::vector<FoundBackup>& shards) {
  std::set<std::string> paths;
  for (FoundBackup& shard : shards) {
    std::set<std::string> own;
    for (auto& [name, table] : shard.manifest.tables) {
      if (paths.contains(table.replication_path)) table.forget_rows();
      if (!table.replication_path.empty()) own.insert(table.replication_path);
    }
    paths.merge(own);
  }
}

Manifest without_rows(Manifest manifest) {
  manifest.files.clear();
  for (auto& [name, table] : manifest.tables) table.forget_rows();
  return manifest;
}

class ClusterRun {
 public:
  ClusterRun(const Request& request, shards::Cluster cluster, shards::Nodes& nodes, Tally& tally,
             const QueryContext& context)
      : request_(request),
        cluster_(std::move(cluster)),
        nodes_(nodes),
        tally_(tally),
        context_(context),
        access_(*context.tables.file_access()) {
    if (request.base) bases_ = find_each_shard(*request.base);
  }

  void back_up() {
    Writer writer(request_.address, access_);
    Jobs jobs;
    for (const shards::Shard& shard : cluster_.shards) {
      const Request own = request_for(shard, request_.address.below(shard_folder(shard.number)));
      prepare_on_any_replica(shard, own, jobs);
      require_shared_folder(own.address, jobs.back().node());
    }
    carry_out(jobs);
    writer.finish({.shards = cluster_.shards.size()});
    keep(jobs);
    writer.keep();
  }

  // The other replicas come second, and so join tables that have their rows.
  void restore() {
    std::vector<FoundBackup> backups = find_each_shard(request_.address);
    forget_repeated_rows(backups);
    Jobs first;
    Jobs others;
    for (const shards::Shard& shard : cluster_.shards) {
      const FoundBackup& backup = backups[shard.number - 1];
      const Request own = request_for(shard, backup.address);
      const Manifest structure = without_rows(backup.manifest);
      const std::vector<std::string> replicas = replicas_of(shard);
      first.emplace_back(replicas[0], own, &backup.manifest, nodes_, context_);
      for (size_t i = 1; i < replicas.size(); ++i) others.emplace_back(replicas[i], own, &structure, nodes_, context_);
    }
    await_step(others);
    await_step(first);
    carry_out(first);
    carry_out(others);
    first.splice(first.end(), others);
    keep(first);
  }

 private:
  std::vector<FoundBackup> find_each_shard(const Address& address) const {
    std::vector<FoundBackup> found = find_shards(address, access_);
    if (found.size() == cluster_.shards.size()) return found;
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "{} has {} shards, and the cluster {} has {}. Leave ON CLUSTER out, and take the shards one by one.",
                address.title(), found.size(), quote_string(cluster_.name), cluster_.shards.size());
  }

  Request request_for(const shards::Shard& shard, Address address) const {
    Request own = request_;
    own.address = std::move(address);
    if (own.base) own.base = bases_[shard.number - 1].address;
    return own;
  }

  // This node comes first, so that one shard needs no shared folder. Else the order is always the same, since replicas
  // merge into different bytes and an increment finds most of its files in a base from the same node.
  std::vector<std::string> replicas_of(const shards::Shard& shard) const {
    std::vector<std::string> replicas = shard.replicas;
    std::ranges::stable_partition(replicas, [&](const std::string& node) { return node == nodes_.own_name(); });
    return replicas;
  }

  void prepare_on_any_replica(const shards::Shard& shard, const Request& request, Jobs& jobs) const {
    std::string failures;
    for (const std::string& node : replicas_of(shard)) {
      try {
        Jobs attempt;
        attempt.emplace_back(node, request, nullptr, nodes_, context_).await_step(tally_);
        return jobs.splice(jobs.end(), attempt);
      } catch (const PeerFailure& failure) {
        nodes_.note_failure(node);
        failures += ' ' + failure.message();
      }
    }
    throw Error(ErrorCode::NETWORK_ERROR, "{} has no replica that answers.{}", cluster_.title(shard), failures);
  }

  void require_shared_folder(const Address& address, const std::string& node) const {
    if (Place(address, FileAccess::Purpose::reading, access_).find(kLockName)) return;
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "This node does not see what node {} writes to {}. ON CLUSTER needs S3, or a backups_path that the "
                "nodes share. Otherwise back up each shard by itself.",
                node, address.title());
  }

  void await_step(Jobs& jobs) const {
    for (RemoteJob& job : jobs) job.await_step(tally_);
  }

  void carry_out(Jobs& jobs) const {
    for (RemoteJob& job : jobs) job.begin_carrying_out();
    await_step(jobs);
  }

  void keep(Jobs& jobs) const {
    for (RemoteJob& job : jobs) job.begin_keeping();
    await_step(jobs);
  }

  const Request& request_;
  const shards::Cluster cluster_;
  shards::Nodes& nodes_;
  Tally& tally_;
  const QueryContext& context_;
  const FileAccess& access_;
  std::vector<FoundBackup> bases_;  // For each shard.
};

}  // namespace

void run_here(const Request& request, Tally& tally, const QueryContext& context) {
  const FileAccess& access = *context.tables.file_access();
  const std::unique_ptr<Job> job =
      request.is_restore ? prepare_restore(request, find_backup(request.address, access).manifest, tally, context)
                         : prepare_backup(request, tally, context);
  job->carry_out();
  job->keep();
}

void run_on_cluster(const Request& request, const std::string& cluster, shards::Service& service, Tally& tally,
                    const QueryContext& context) {
  if (!service.nodes().has_fetch_port()) {
    throw Error(ErrorCode::NO_ZOOKEEPER,
                "ON CLUSTER needs ZooKeeper. Add `zookeeper` to the configuration, or leave ON CLUSTER out.");
  }
  ClusterRun run(request, service.cluster(cluster), service.nodes(), tally, context);
  request.is_restore ? run.restore() : run.back_up();
}

}  // namespace varve::backup
