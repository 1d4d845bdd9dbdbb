// query/repair/set_aside.h: parts that a server has put out of harm's way by itself. They are entries of the table in
// its journal, which keep their files until a statement names them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "query/rewrite/detached_parts.h"

namespace varve {

inline constexpr std::string_view kBrokenReason = "broken";    // Its file is damaged.
inline constexpr std::string_view kLostReason = "lost";        // The log went on without it.
inline constexpr std::string_view kIgnoredReason = "ignored";  // Detached, before a gap in what the replica has read.
inline constexpr std::string_view kAttachingReason = "attaching";  // Until the parts that replace it have arrived.

struct SetAsidePart : DetachedPart {
  std::string reason;
  std::string detail;  // In full sentences.
  std::string label;   // Such as broken_all_1_1_0. set_aside() chooses it.
};

std::vector<SetAsidePart> list_set_aside(const Catalog& catalog, TableId table);

// Adds nothing, and returns false, if that file is set aside for that reason already.
bool set_aside(const Catalog& catalog, TableId table, const SetAsidePart& part, Transaction& record);
void copy_set_aside(const Catalog& catalog, TableId from, TableId to, Transaction& record);
void erase_set_aside(TableId table, const SetAsidePart& part, Transaction& record);

// Reads all of an active part, and returns what is wrong with it, or nothing. A damaged part is set aside, and also
// stays in the table, so that no query answers without its rows. A failure that may pass is thrown.
std::string check_part(Catalog& catalog, const TableState& table, const ActivePart& part, int64_t now,
                       const std::function<void()>& between_pieces);

}  // namespace varve
