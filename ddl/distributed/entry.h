// ddl/distributed/entry.h: what the queue holds in the coordinator, and where. These functions are pure.
//
//   query-NNNNNNNNNN                 a DdlEntry
//   query-NNNNNNNNNN/active/NODE     ephemeral, while the node runs it
//   query-NNNNNNNNNN/finished/NODE   the node's DdlOutcome
//   query-NNNNNNNNNN/shards/TABLE    the DdlOutcome of a change that one replica makes for all
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "sql/ast/select.h"

namespace varve {

inline constexpr std::string_view kDdlQueuePath = "/clickhouse/task_queue/ddl";
inline constexpr std::string_view kDdlEntryPrefix = "query-";

// How many entries stay in the queue, and in a node's journal, after they are finished.
inline constexpr size_t kKeptDdlEntries = 1000;

struct DdlEntry {
  static constexpr uint64_t kVersion = 1;

  uint64_t version = kVersion;
  std::string query;
  std::vector<std::string> hosts;  // Node names.
  std::string initiator;
  std::string id;  // Random. An entry that was written twice, because a reply was lost, has the same id both times.
  std::string cluster;
  std::string database;  // The initiator's current one.
  std::string user;
  std::string acting_user;      // See query/access/rights.h.
  ast::Settings settings;       // Those that differ from their defaults, as strings.
  int64_t first_queued_ms = 0;  // Zero unless it was queued again, after the coordinator had lost it.

  bool lists(std::string_view node) const;

  std::string text() const;

  // Nothing if the text has no version or no hosts. Every later version keeps those two lines as they are, so that
  // a node can tell that it is listed, and report that it cannot run the entry.
  static std::optional<DdlEntry> parse(std::string_view text);
};

struct DdlOutcome {
  int64_t status = 0;  // Zero, or an ErrorCode.
  std::string error;

  static DdlOutcome of(const Error& error);
  bool ok() const { return status == 0; }

  std::string text() const;
  static DdlOutcome parse(std::string_view text);
};

class DdlPaths {
 public:
  explicit DdlPaths(std::string_view entry_name);

  const std::string& entry() const { return entry_; }
  std::string active() const { return entry_ + "/active"; }
  std::string finished() const { return entry_ + "/finished"; }
  std::string shards() const { return entry_ + "/shards"; }

  std::string active(std::string_view node) const;
  std::string finished(std::string_view node) const;
  std::string shard(std::string_view table_path) const;

 private:
  std::string entry_;
};

}  // namespace varve
