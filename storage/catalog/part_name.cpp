#include "storage/catalog/part_name.h"

#include <algorithm>
#include <charconv>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve {

std::optional<PartName> PartName::parse(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, '_');
  if (fields.size() != 4 || fields[0].empty()) return std::nullopt;
  PartName name{.partition = std::string(fields[0])};
  std::from_chars(fields[1].begin(), fields[1].end(), name.min_block);
  std::from_chars(fields[2].begin(), fields[2].end(), name.max_block);
  std::from_chars(fields[3].begin(), fields[3].end(), name.level);
  if (name.text() != text || name.min_block > name.max_block) return std::nullopt;
  return name;
}

PartName PartName::merged(std::span<const PartName> inputs) {
  VARVE_ASSERT(!inputs.empty());
  PartName result = inputs.front();
  for (const PartName& input : inputs) {
    VARVE_ASSERT(input.partition == result.partition);
    result.min_block = std::min(result.min_block, input.min_block);
    result.max_block = std::max(result.max_block, input.max_block);
    result.level = std::max(result.level, input.level + 1);
  }
  return result;
}

std::string PartName::text() const { return fmt::format("{}_{}_{}_{}", partition, min_block, max_block, level); }

bool PartName::covers(const PartName& other) const {
  return partition == other.partition && min_block <= other.min_block && max_block >= other.max_block &&
         level >= other.level;
}

bool PartName::overlaps(const PartName& other) const {
  return partition == other.partition && min_block <= other.max_block && max_block >= other.min_block;
}

}  // namespace varve
