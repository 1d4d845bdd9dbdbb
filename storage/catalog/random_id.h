// storage/catalog/random_id.h: 128 random bits that name a table, a file or an attempt for good.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace varve {

struct RandomId {
  uint64_t high = 0;
  uint64_t low = 0;

  static RandomId generate();
  static std::optional<RandomId> parse(std::string_view text);

  std::string text() const;  // 32 hexadecimal digits.
  auto operator<=>(const RandomId&) const = default;
};

using TableId = RandomId;

}  // namespace varve
