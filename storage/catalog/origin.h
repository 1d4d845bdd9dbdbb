// storage/catalog/origin.h: what a footer says of where its part came from, so that parts can be placed without a
// journal.
//
//   insert ATTEMPT block:17                  Its block number is 17 or higher.
//   merge all_1_1_0 all_2_2_0 from:9e37 ...  The inputs' names, and the checksum of each one's own file.
//   rewrite ID all_1_2_1 from:51c0           The part that it lies over or replaces.
//
// Any word may be missing, as it is in the files of the first release.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/catalog/snapshot.h"

namespace varve {

std::string insert_origin(RandomId attempt, uint64_t next_block);
std::string merge_origin(std::span<const ActivePart> inputs);
std::string rewrite_origin(RandomId file, std::span<const ActivePart> inputs);

struct PartOrigin {
  static PartOrigin parse(std::string_view text);

  std::optional<PartName> name;  // That of a merge's or a rewrite's result.
  uint64_t block = UINT64_MAX;   // Orders it among the table's parts.
  std::vector<uint64_t> inputs;
};

}  // namespace varve
