// replication/replica/shelf.h: every part's file that a replica has, whether or not queries see it.
//
//   visible   In the table. A merge that left no row is visible too, with a null file.
//   held      Of an INSERT or a rewrite that may commit or has, here or on a peer. It has no name yet, so its checksum
//             finds it. The journal keeps it through restarts.
//   spare     Fetched or merged and waiting for its entry to finish; or replaced, and kept a while for peers.
//
// Use on the loop only.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "replication/async/task.h"
#include "replication/log/queue.h"
#include "replication/peers/part_transfer.h"
#include "storage/catalog/transaction.h"

namespace varve {

class Clock;

class Shelf {
 public:
  enum class Writer { this_server, peer };

  Shelf(Catalog& catalog, TableId table, Clock& clock);

  std::optional<DataFilePtr> find(const LogPart& part) const;
  std::optional<DataFilePtr> find_visible(const PartName& name) const;
  DataFilePtr find_held(uint64_t checksum) const;  // Null if there is none.
  std::set<PartName> visible_names() const;
  const std::map<PartName, DataFilePtr>& visible() const { return visible_; }
  std::map<PartName, DataFilePtr> spares() const;
  std::map<uint64_t, DataFilePtr> held() const;

  // For damaged files. Replace one once the journal has the new file.
  void replace_visible(const PartName& name, DataFilePtr file) { visible_.at(name) = std::move(file); }
  void drop_spare(const PartName& name) { spare_.erase(name); }

  void add_spare(const PartName& name, DataFilePtr file);
  void keep_longer(const PartName& name);  // Because a peer is fetching it.

  // Durable when it returns. This server's files are held until let_go(), and a peer's for a long time at most.
  // This and release() commit `record` with their own changes.
  Task<> hold(std::vector<PartFile> files, Writer writer, Transaction record = {});
  void let_go(uint64_t checksum);

  // The held files whose time is up. Release them only if the replica has done all that was logged after that.
  std::vector<uint64_t> expired_holds() const;
  Task<> release(std::vector<uint64_t> checksums, Transaction record = {});

  // Gives up the spare files whose time is up, and which the queue does not want.
  std::vector<DataFilePtr> take_expired_spares(const ReplicaQueue& queue);
  bool has_expiring_files() const { return !spare_.empty() || !held_.empty(); }

  // What a record changes on the shelf.
  struct Writing {
    std::vector<std::pair<PartName, DataFilePtr>> shown;
    std::vector<uint64_t> released;
  };

  // Requires that the step's new parts are on the shelf. Call confirm() once the record is committed.
  Writing write(const QueueStep& step, Transaction& record) const;
  void confirm(const Writing& writing, const QueueStep& step);

 private:
  struct Kept {
    DataFilePtr file;
    std::chrono::steady_clock::time_point until;
  };

  Catalog& catalog_;
  const TableId table_;
  Clock& clock_;
  std::map<PartName, DataFilePtr> visible_;
  std::map<uint64_t, Kept> held_;
  std::map<PartName, Kept> spare_;
};

}  // namespace varve
