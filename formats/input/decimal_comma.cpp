#include "formats/input/decimal_comma.h"

#include <algorithm>

#include "core/text/ascii.h"
#include "core/text/strings.h"

namespace varve {
namespace {

constexpr size_t kGroupDigits = 3;

// Of the mark between thousands that `text` starts with, or 0.
size_t mark_size(std::string_view text) {
  for (const std::string_view mark : {".", " ", "\u00A0", "\u202F"}) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, ascii::is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<std::string> with_decimal_point(std::string_view text) {
  text = trim(text);
  std::string plain(text.substr(0, text.starts_with('-') || text.starts_with('+') ? 1 : 0));
  text.remove_prefix(plain.size());
  const std::string_view first = take_digits(text);
  const bool may_have_groups = !first.empty() && first.size() <= kGroupDigits && first[0] != '0';
  plain += first;
  while (const size_t mark = mark_size(text)) {
    text.remove_prefix(mark);
    const std::string_view group = take_digits(text);
    if (!may_have_groups || group.size() != kGroupDigits) return std::nullopt;
    plain += group;
  }
  return text.starts_with(',') ? plain.append(".").append(text.substr(1)) : plain.append(text);
}

}  // namespace varve
