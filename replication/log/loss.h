// replication/log/loss.h: which of the parts that a replica waits for no replica can give, and what survives of them.
//
// A part can be had if any replica holds it, even damaged, or if it can be merged or overlaid from parts that can be
// had. Otherwise it is replaced by the largest pieces of it that anyone holds. Pure.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "replication/log/queue.h"

namespace varve {

// What one replica has at one moment.
struct Inventory {
  std::string to_bytes() const;
  static Inventory from_bytes(std::string_view bytes);

  void add(const Inventory& other);  // The sum is adopting if all are, and receiving if any is.

  std::set<PartName> visible;
  std::set<PartName> hidden;       // On hand, but not seen by queries.
  std::set<uint64_t> whole_files;  // The checksums of files that have no name yet.
  std::set<uint64_t> overlays;
  Recipes recipes;

  std::set<PartName> detached;
  std::set<PartName> lost;    // That the log has gone on without.
  bool is_adopting = false;   // So it does not know what its missing parts were made of.
  bool is_receiving = false;  // So it may have one more part in a moment.
};

struct LossPlan {
  struct Casualty {
    PartName part;                   // In the log's present state.
    std::vector<LogPart> survivors;  // In order.

    bool operator==(const Casualty&) const = default;
  };

  bool empty() const { return casualties.empty() && lost.empty(); }
  bool operator==(const LossPlan&) const = default;

  std::vector<Casualty> casualties;
  std::set<PartName> lost;
  std::set<uint64_t> entries;        // The statements in the queue that brought a lost part into the table.
  bool has_unknown_inserts = false;  // Some lost rows came with entries that the queue no longer has.
};

struct LossFacts {
  const ReplicaQueue& queue;
  uint64_t end = 0;                  // Only entries before it were logged when every inventory was taken.
  Inventory all;                     // Of every registered replica.
  std::set<uint64_t> void_entries;   // Statements that are lost as a whole, also where a part of theirs is on hand.
  std::optional<PartName> given_up;  // A damaged part that counts as gone.
};

bool is_adopting(const ReplicaQueue& queue);

LossPlan plan_loss(const LossFacts& facts);

// Whether `plan` loses the rows of this inserted part.
bool loses_rows_of(const LossPlan& plan, const PartName& inserted);

}  // namespace varve
