// replication/log/table_znodes.h: a replicated table's znodes, and what they hold. docs/replication.md has the map.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replication/coordinator/coordinator.h"
#include "replication/log/entry.h"

namespace varve {

struct TablePaths {
  static constexpr std::string_view kLiveMarker = "id-";
  static constexpr std::string_view kDroppedMarker = "dropped-";
  static constexpr std::string_view kMoveMarker = "move-";  // While parts are on their way to another shard.

  std::string child(std::string_view name) const { return root + '/' + std::string(name); }

  // Every write checks this znode, so none reaches a table that was dropped and created again.
  std::string live_marker() const { return child(kLiveMarker) + id; }
  std::string dropped_marker() const { return child(kDroppedMarker) + id; }

  std::string metadata() const { return child("metadata"); }
  std::string hold() const { return child("hold"); }
  std::string move(const std::string& move_id) const { return child(kMoveMarker) + move_id; }

  std::string log() const { return child("log"); }
  std::string entry(uint64_t index) const { return log() + sequence_name("/log-", index); }

  // A chunk's name ends with a number that is at most that of its entry, and it is trimmed by that number.
  std::string chunks() const { return child("chunks"); }
  std::string chunk(const std::string& name) const { return chunks() + '/' + name; }

  std::string blocks() const { return child("blocks"); }
  std::string block(const std::string& block_id, uint64_t index) const {
    return blocks() + sequence_name('/' + block_id + '-', index);
  }

  std::string replicas() const { return child("replicas"); }
  std::string replica(const std::string& name) const { return replicas() + '/' + name; }
  std::string host(const std::string& name) const { return replica(name) + "/host"; }
  std::string is_active(const std::string& name) const { return replica(name) + "/is_active"; }
  std::string log_pointer(const std::string& name) const { return replica(name) + "/log_pointer"; }
  std::string diverged(const std::string& name) const { return replica(name) + "/diverged"; }
  std::string queue(const std::string& name) const { return replica(name) + "/queue"; }

  std::string root;
  std::string id;  // Shared by the replicas, and new with each first CREATE.
};

// The `metadata` znode.
std::string metadata_to_text(const SharedSchema& schema);
SharedSchema metadata_from_text(std::string_view text);

// For each time that the table was restored, the number of entries that its log went on from. See lineage.h.
using Epochs = std::vector<uint64_t>;

class LineReader;
std::string epochs_to_text(const Epochs& epochs);  // A line for each.
Epochs read_epochs(LineReader& in);

// The `log` znode. Every append sets it, under a check of its version.
struct LogHead {
  uint64_t entries = 0;  // All that were ever logged, so also the index of the next.
  int32_t version = 0;
  Epochs epochs;
};

std::string log_head_text(const TablePaths& paths, uint64_t entries, const Epochs& epochs);
std::string lost_log_text(const TablePaths& paths);  // Stops every replica until the table is restored.

// Whether the znode is the log of this table, and not marked as lost. Otherwise log_head_from() throws.
bool is_live_log(const TablePaths& paths, const std::optional<Znode>& znode);
LogHead log_head_from(const TablePaths& paths, const std::optional<Znode>& znode);

// A replica's `host` znode.
std::string host_text(std::string_view address);
std::string address_from_host(std::string_view text);

[[noreturn]] void fail_table_is_gone(const TablePaths& paths);

}  // namespace varve
