// backup/remote_job.h: a Job on any node of a cluster, which one call to its fetch port drives.
//
// The caller sends the request, and then "carry out" and "keep". The node answers each with its tally. Anything else,
// a hang-up too, cancels and undoes the job. So no other statement waits for it, and ZooKeeper never sees S3's keys.
#pragma once

#include <memory>
#include <string>

#include "backup/job.h"
#include "replication/peers/peer_network.h"

namespace varve::shards {
class Nodes;
class StatementHost;
}  // namespace varve::shards

namespace varve::backup {

// Each step is begun and then awaited, so that the nodes work side by side. Errors name the node. For one thread.
class RemoteJob {
 public:
  // Begins to prepare it. `contents` are as for prepare_restore(), and null for a BACKUP.
  RemoteJob(std::string node, const Request& request, const Manifest* contents, shards::Nodes& nodes,
            const QueryContext& context);
  ~RemoteJob();  // If the node is between two steps, waits until it has undone them.
  RemoteJob(const RemoteJob&) = delete;
  RemoteJob& operator=(const RemoteJob&) = delete;

  const std::string& node() const { return node_; }

  void begin_carrying_out();
  void begin_keeping();
  void await_step(Tally& total);  // Adds what the step has done.

 private:
  void begin(std::string_view message);

  const std::string node_;
  std::unique_ptr<OutgoingCall> call_;
  bool is_idle_ = false;
  bool is_kept_ = false;
};

// Answers such calls. Both must outlive the fetch port.
void serve_remote_jobs(PeerNetwork& network, shards::StatementHost& host);

}  // namespace varve::backup
