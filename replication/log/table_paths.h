// replication/log/table_paths.h: where a replicated table lies in the coordinator. docs/replication.md has the map.
#pragma once

#include <string>
#include <string_view>

#include "replication/coordinator/coordinator.h"

namespace varve {

struct TablePaths {
  static constexpr std::string_view kLiveMarker = "id-";
  static constexpr std::string_view kDroppedMarker = "dropped-";

  std::string child(std::string_view name) const { return root + '/' + std::string(name); }

  // Every write checks this znode, so none reaches a table that was dropped and created again.
  std::string live_marker() const { return child(kLiveMarker) + id; }
  std::string dropped_marker() const { return child(kDroppedMarker) + id; }

  std::string metadata() const { return child("metadata"); }

  // Holds the table's id. Each append sets it once, so its version is the number of entries that were ever logged.
  std::string log() const { return child("log"); }
  std::string entry(uint64_t index) const { return log() + sequence_name("/log-", index); }

  std::string blocks() const { return child("blocks"); }
  std::string block(const std::string& block_id, uint64_t index) const {
    return blocks() + sequence_name('/' + block_id + '-', index);
  }

  std::string replicas() const { return child("replicas"); }
  std::string replica(const std::string& name) const { return replicas() + '/' + name; }
  std::string host(const std::string& name) const { return replica(name) + "/host"; }
  std::string is_active(const std::string& name) const { return replica(name) + "/is_active"; }
  std::string log_pointer(const std::string& name) const { return replica(name) + "/log_pointer"; }
  std::string queue(const std::string& name) const { return replica(name) + "/queue"; }

  std::string root;
  std::string id;  // Shared by the replicas, and new with each first CREATE.
};

}  // namespace varve
