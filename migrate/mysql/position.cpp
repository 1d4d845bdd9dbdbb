#include "migrate/mysql/position.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "core/error.h"
#include "core/io/bytes.h"
#include "core/text/ascii.h"
#include "core/text/parse_number.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"

namespace varve::mysql {
namespace {

constexpr size_t kUuidLength = 36;
constexpr size_t kLongestTag = 32;

[[noreturn]] void fail_position(std::string_view text) {
  throw Error(ErrorCode::BAD_ARGUMENTS,
              "{} does not belong in a binlog position. Write 'binlog.000003:1234', a GTID set, or both with a "
              "semicolon between them.",
              quote_excerpt(text));
}

uint64_t read_number(std::string_view text) {
  uint64_t number = 0;
  if (!parse_digits(text, number)) fail_position(text);
  return number;
}

std::string uuid_bytes(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  if (text.size() != kUuidLength || digits.size() != 32) fail_position(text);
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    const int byte = ascii::hex_byte(digits.substr(i, 2));
    if (byte < 0) fail_position(text);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

// A longer name is later, since binlog.999999 is followed by binlog.1000000.
auto file_order(const Position& position) {
  return std::tuple(position.file.size(), std::string_view(position.file), position.offset);
}

}  // namespace

void GtidSet::Origin::add(uint64_t first, uint64_t last) {
  auto range = ranges.upper_bound(first);
  if (range == ranges.begin() || std::prev(range)->second + 1 < first) {
    range = ranges.emplace(first, last).first;
  } else {
    --range;
  }
  range->second = std::max(range->second, last);
  for (auto next = std::next(range); next != ranges.end() && next->first <= range->second + 1;) {
    range->second = std::max(range->second, next->second);
    next = ranges.erase(next);
  }
}

bool GtidSet::Origin::contains(uint64_t first, uint64_t last) const {
  const auto after = ranges.upper_bound(first);
  return after != ranges.begin() && std::prev(after)->second >= last;
}

GtidSet GtidSet::parse(std::string_view text) {
  GtidSet set;
  if (trim(text).empty()) return set;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> parts = split(trim(item), ':');
    if (parts.size() <= 1) {
      const std::vector<std::string_view> numbers = split(trim(item), '-');
      if (numbers.size() != 3) fail_position(item);
      set.add({std::to_string(read_number(numbers[0])), read_number(numbers[2]), read_number(numbers[1])});
      continue;
    }
    uuid_bytes(parts[0]);
    std::string origin = to_lower(parts[0]);
    for (const std::string_view part : std::span(parts).subspan(1)) {
      if (part.empty() || part.size() > 2 * kLongestTag) fail_position(item);
      if (!ascii::is_digit(part[0])) {
        origin = to_lower(fmt::format("{}:{}", parts[0], part));
        continue;
      }
      const std::vector<std::string_view> ends = split(part, '-');
      if (ends.size() > 2 || read_number(ends.front()) > read_number(ends.back())) fail_position(part);
      set.origins_[origin].add(read_number(ends.front()), read_number(ends.back()));
    }
  }
  return set;
}

std::string GtidSet::text() const {
  std::vector<std::string> items;
  for (const auto& [name, origin] : origins_) {
    std::string& item = items.emplace_back(name);
    for (const auto& [first, last] : origin.ranges) {
      item += origin.server   ? fmt::format("-{}-{}", *origin.server, last)
              : first == last ? fmt::format(":{}", first)
                              : fmt::format(":{}-{}", first, last);
    }
  }
  return join(items, ",");
}

std::string GtidSet::mysql_bytes() const {
  constexpr uint64_t kTaggedFormat = uint64_t{1} << 56 | 1;
  const bool has_tags = std::ranges::any_of(origins_, [](const auto& item) { return item.first.size() > kUuidLength; });
  std::string bytes;
  ByteWriter out(bytes);
  out.fixed<uint64_t>(has_tags ? kTaggedFormat | origins_.size() << 8 : origins_.size());
  for (const auto& [name, origin] : origins_) {
    out.bytes(uuid_bytes(name.substr(0, kUuidLength)));
    if (has_tags) {
      const std::string tag = name.substr(std::min(name.size(), kUuidLength + 1));
      out.fixed<uint8_t>(tag.size() << 1);
      out.bytes(tag);
    }
    out.fixed<uint64_t>(origin.ranges.size());
    for (const auto& [first, last] : origin.ranges) {
      out.fixed<uint64_t>(first);
      out.fixed<uint64_t>(last + 1);
    }
  }
  return bytes;
}

void GtidSet::add(const Gtid& next) {
  Origin& origin = origins_[next.origin];
  if (!next.server) return origin.add(next.number, next.number);
  origin = {{{0, next.number}}, next.server};
}

void GtidSet::merge(const GtidSet& other) {
  for (const auto& [name, theirs] : other.origins_) {
    Origin& mine = origins_[name];
    for (const auto& [first, last] : theirs.ranges) {
      if (!mine.contains(first, last)) mine.server = theirs.server;
      mine.add(first, last);
    }
  }
}

bool GtidSet::contains(const Gtid& gtid) const {
  const auto origin = origins_.find(gtid.origin);
  return origin != origins_.end() && origin->second.contains(gtid.number, gtid.number);
}

bool GtidSet::contains(const GtidSet& other) const {
  for (const auto& [name, theirs] : other.origins_) {
    const auto mine = origins_.find(name);
    for (const auto& [first, last] : theirs.ranges) {
      if (mine == origins_.end() || !mine->second.contains(first, last)) return false;
    }
  }
  return true;
}

Position Position::parse(std::string_view text) {
  const size_t semicolon = text.find(';');
  const std::string_view place = trim(text.substr(0, semicolon));
  const bool has_both = semicolon != std::string_view::npos;
  if (!has_both && place.find('.') == std::string_view::npos) return {.gtids = GtidSet::parse(place)};
  const size_t colon = place.rfind(':');
  if (colon == std::string_view::npos || colon == 0) fail_position(place);
  Position position{std::string(place.substr(0, colon)), read_number(place.substr(colon + 1))};
  if (has_both) position.gtids = GtidSet::parse(text.substr(semicolon + 1));
  return position;
}

std::string Position::text() const {
  if (file.empty()) return gtids ? gtids->text() : "";
  return fmt::format("{}:{}{}", file, offset, gtids ? ";" + gtids->text() : "");
}

bool Position::includes(const Position& other) const {
  if (gtids && other.gtids) return gtids->contains(*other.gtids);
  return !other.file.empty() && file_order(*this) >= file_order(other);
}

void Position::merge(const Position& other) {
  if (gtids && other.gtids) {
    gtids->merge(*other.gtids);
  } else if (!includes(other)) {
    gtids = other.gtids;
  }
  if (file_order(*this) < file_order(other)) std::tie(file, offset) = std::tie(other.file, other.offset);
}

}  // namespace varve::mysql
