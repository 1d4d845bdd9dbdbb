// storage/catalog/part_name.h: names such as 202008_1_5_2, which say which inserted blocks a part holds.
//
// Each inserted part takes one block number. A merge's result spans the blocks of its inputs, one level higher, and so
// covers them. Names sort by partition and then from old to new.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace varve {

struct PartName {
  std::string partition;  // The partition's id, such as "202008" or "all".
  uint64_t min_block = 0;
  uint64_t max_block = 0;
  uint32_t level = 0;

  static std::optional<PartName> parse(std::string_view text);

  // The result of merging `inputs`: at least one, all of one partition.
  static PartName merged(std::span<const PartName> inputs);

  std::string text() const;

  // Whether this part makes `other` redundant. A part covers itself.
  bool covers(const PartName& other) const;
  bool overlaps(const PartName& other) const;

  auto operator<=>(const PartName&) const = default;
};

}  // namespace varve
