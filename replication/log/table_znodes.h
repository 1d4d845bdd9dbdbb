// replication/log/table_znodes.h: a replicated table's znodes, and what they hold. docs/replication.md has the map.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "replication/coordinator/coordinator.h"
#include "replication/log/entry.h"

namespace varve {

struct TablePaths {
  static constexpr std::string_view kLiveMarker = "id-";
  static constexpr std::string_view kDroppedMarker = "dropped-";

  std::string child(std::string_view name) const { return root + '/' + std::string(name); }

  // Every write checks this znode, so none reaches a table that was dropped and created again.
  std::string live_marker() const { return child(kLiveMarker) + id; }
  std::string dropped_marker() const { return child(kDroppedMarker) + id; }

  std::string metadata() const { return child("metadata"); }
  std::string hold() const { return child("hold"); }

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
  std::string queue(const std::string& name) const { return replica(name) + "/queue"; }

  std::string root;
  std::string id;  // Shared by the replicas, and new with each first CREATE.
};

// The `metadata` znode.
std::string metadata_to_text(const SharedSchema& schema);
SharedSchema metadata_from_text(std::string_view text);

// The `log` znode. Every append sets it, under a check of its version.
struct LogHead {
  uint64_t entries = 0;  // All that were ever logged, so also the index of the next.
  int32_t version = 0;
};

std::string log_head_text(const TablePaths& paths, uint64_t entries);
LogHead log_head_from(const TablePaths& paths, const std::optional<Znode>& znode);  // Throws if it is another table's.

// A replica's `host` znode.
std::string host_text(std::string_view address);
std::string address_from_host(std::string_view text);

[[noreturn]] void fail_table_is_gone(const TablePaths& paths);

}  // namespace varve
