// replication/log/chunks.h: the parts of an INSERT that has too many for one write to the coordinator.
//
// They are written beforehand, in chunks that the entry names. A chunk has no part names, since those depend on where
// in the log the entry lands. Pure.
#pragma once

#include <string>
#include <vector>

#include "replication/log/draft.h"

namespace varve {

inline constexpr size_t kMaxPartsInEntry = 1000;

std::vector<std::string> parts_to_chunks(const std::vector<PreparedPart>& parts);

// The parts, named as they are in the entry that follows `state`. Throws CORRUPTED_DATA.
std::vector<LogPart> parts_from_chunks(const std::vector<std::string>& chunks, const LogState& state);

}  // namespace varve
