// migrate/follow/state.h: all that a follower knows between two source transactions. A value, which is cheap to copy.
//
// Invariant: each table that is `following` holds exactly the source's rows at `position`. Only those can be read.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "migrate/mysql/binlog/events.h"
#include "migrate/mysql/key_ranges.h"
#include "query/table/definition/definition.h"
#include "storage/catalog/random_id.h"

namespace varve::follow {

// Stored, so new ones go at the end.
enum class Phase : uint8_t {
  waiting,      // Only a name, which the source may not even have. Its copy starts soon.
  copying,      // Gets chunks of the source's rows, and over them all changes after `from`.
  catching_up,  // Holds the rows at `from`, which may be before or after the follower's position.
  following,
  refused,
};

struct FollowedTable {
  Phase phase = Phase::waiting;
  std::string note;  // Why it is refused, or was last copied again.

  // Unless it is waiting or refused.
  TableId id;
  std::shared_ptr<const mysql::Table> schema;
  DefinitionPtr definition;

  std::optional<mysql::Position> from;

  bool has_rows() const { return phase != Phase::waiting && phase != Phase::refused; }
};
using FollowedTablePtr = std::shared_ptr<const FollowedTable>;

// The changes of an XA transaction, kept from XA PREPARE until its outcome is logged.
struct PreparedChanges {
  struct Rows {
    std::shared_ptr<const mysql::TableMap> map;
    mysql::RowsEvent event;  // Without its images.
    std::string images;
  };

  std::vector<Rows> rows;
  size_t bytes = 0;
  std::set<std::string> lost_tables;  // Those whose changes could not be kept.
};
using PreparedTransactions = std::map<std::string, std::shared_ptr<const PreparedChanges>>;

struct State {
  std::optional<mysql::Position> position;  // Nothing before the first connection.
  std::string server;                       // Which one the position's file and offset belong to.
  mysql::BinlogFile file;                   // The last that the stream entered there. It has no name before the first.
  int64_t source_time = 0;                  // When the source last stood at `position`, in seconds since 1970.
  uint64_t version = 1;                     // The highest _version so far.
  bool is_paused = false;
  bool needs_listing = true;  // The source may have wanted tables that are not here.
  std::map<std::string, FollowedTablePtr, std::less<>> tables;

  // These are not stored.
  PreparedTransactions prepared;
  int64_t catch_up_time = 0;  // As source_time, for the tables that are catching up.

  const FollowedTable* find(std::string_view name) const;
  void set(const std::string& name, FollowedTable table);

  // Both drop the rows that it has.
  void copy_again(const std::string& name, std::string why);
  void refuse(const std::string& name, std::string why);
};

struct CopyProgress {
  mysql::Key last_key;
  uint64_t rows = 0;
  bool is_done = false;
  std::string refusal;  // Why the copy has ended early, if it has.
};

// The stored forms, which begin with their version. A state's has no tables, and a table's has no definition.
std::string to_bytes(const State& state);
std::string to_bytes(const FollowedTable& table);
std::string to_bytes(const CopyProgress& progress);
State state_from_bytes(std::string_view bytes);
FollowedTable table_from_bytes(std::string_view bytes);
CopyProgress progress_from_bytes(std::string_view bytes);

}  // namespace varve::follow
