#include "config/quantity.h"

#include <charconv>

#include "core/text/strings.h"

namespace varve {
namespace {

std::optional<uint64_t> unit_size(std::string_view unit) {
  if (unit.ends_with('B')) unit.remove_suffix(1);
  if (unit.empty()) return 1;
  const size_t power = std::string_view("KMGT").find(unit[0] == 'k' ? 'K' : unit[0]);
  const std::string_view binary_mark = unit.substr(1);
  if (power == std::string_view::npos || (!binary_mark.empty() && binary_mark != "i")) return std::nullopt;
  uint64_t size = 1;
  for (size_t step = 0; step <= power; ++step) size *= binary_mark.empty() ? 1000 : 1024;
  return size;
}

}  // namespace

std::optional<uint64_t> parse_quantity(std::string_view text) {
  uint64_t number = 0;
  const auto [digits_end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure != std::errc()) return std::nullopt;
  const std::optional<uint64_t> unit = unit_size(trim({digits_end, text.end()}));
  if (!unit || __builtin_mul_overflow(number, *unit, &number)) return std::nullopt;
  return number;
}

}  // namespace varve
