#include "storage/index/bloom_filter.h"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <numbers>

#include "core/types/dispatch.h"
#include "expr/functions/strings/text.h"
#include "storage/encoding/segment.h"

namespace varve {
namespace {

constexpr size_t kGranulesInGroup = kRowGroupRows / kGranuleRows;
static_assert(kGranulesInGroup <= 8 * sizeof(GranuleMask));

constexpr size_t kPageBytes = 4096;
constexpr size_t kLeastBytes = 64;
constexpr size_t kMostBytes = 2 << 20;  // Past this a filter makes more false matches, and grows no further.

template <typename T>
uint64_t item_of_number(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    if (number == 0 || std::isnan(number)) number = 0;  // Values that may compare equal are one item.
  }
  return checksum_of({reinterpret_cast<const char*>(&number), sizeof(number)});
}

void add_tokens(const Fragment& fragment, FilterItems& items) {
  const std::string_view text = fragment.text;
  for (const char* begin = text.begin(); (begin = std::find_if(begin, text.end(), is_token_byte)) != text.end();) {
    const char* end = std::find_if_not(begin, text.end(), is_token_byte);
    const bool is_whole = (begin != text.begin() || fragment.starts_word) && (end != text.end() || fragment.ends_word);
    if (is_whole) items.push_back(checksum_of({begin, end}));
    begin = end;
  }
}

// Calls `visit` with the place of each probe in a page of `bytes`.
template <typename Visit>
void for_each_probe(uint64_t item, size_t bytes, size_t probes, const Visit& visit) {
  for (size_t probe = 0; probe < probes; ++probe) {
    item *= 0x9e3779b97f4a7c15;
    visit((item >> 32) * bytes >> 32);
  }
}

// Distinct values, or at least fewer than the rows, and the granules that have each.
struct Occurrences {
  Vector values;
  std::vector<GranuleMask> granules;
};

Occurrences occurrences_of(const Vector& values) {
  const auto bit_of = [](size_t row) { return static_cast<GranuleMask>(1U << (row / kGranuleRows)); };
  const bool is_array = values.type().physical() == Physical::array;
  Occurrences found{is_array ? values.elements() : values.base()};
  found.granules.resize(found.values.size());
  for (size_t row = 0; row < values.size(); ++row) {
    if (is_array) {
      const auto first = found.granules.begin();
      std::fill(first + values.offsets()[row], first + values.offsets()[row + 1], bit_of(row));
    } else {
      found.granules[values.base_row(row)] |= bit_of(row);
    }
  }
  return found;
}

using ItemGranules = boost::unordered_flat_map<uint64_t, GranuleMask>;

ItemGranules collect_items(const Summary& summary, const Occurrences& occurrences) {
  ItemGranules granules_of;
  FilterItems items;
  for (size_t row = 0; row < occurrences.values.size(); ++row) {
    if (occurrences.values.is_null(row)) continue;
    items.clear();
    add_items_of_value(summary, occurrences.values, row, items);
    for (const uint64_t item : items) granules_of[item] |= occurrences.granules[row];
  }
  return granules_of;
}

// The size at which the fullest granule has half of its bits set.
size_t filter_bytes(const ItemGranules& items, size_t probes) {
  std::array<size_t, kGranulesInGroup> counts{};
  for (const auto& [item, granules] : items) {
    for (size_t granule = 0; granule < counts.size(); ++granule) counts[granule] += (granules >> granule) & 1;
  }
  return std::clamp<size_t>(std::ranges::max(counts) * probes * std::numbers::log2e, kLeastBytes, kMostBytes);
}

}  // namespace

void add_items_of_value(const Summary& summary, const Vector& flat, size_t row, FilterItems& items) {
  if (flat.type().physical() != Physical::string) {
    const auto item_of_row = [&]<typename T>() { return item_of_number(flat.values<T>()[row]); };
    return items.push_back(dispatch_number(flat.type().physical(), item_of_row));
  }
  const std::string_view text = flat.values<StringRef>()[row].view();
  if (summary.kind == Summary::Kind::values) return items.push_back(checksum_of(text));
  add_items_of_fragment(summary, {text}, items);
}

void add_items_of_fragment(const Summary& summary, const Fragment& fragment, FilterItems& items) {
  if (summary.kind == Summary::Kind::tokens) add_tokens(fragment, items);
  if (summary.kind != Summary::Kind::ngrams) return;
  for (size_t start = 0; start + summary.size <= fragment.text.size(); ++start) {
    items.push_back(checksum_of(fragment.text.substr(start, summary.size)));
  }
}

BlockRun encode_filter(const Summary& summary, const Vector& values) {
  const ItemGranules items = collect_items(summary, occurrences_of(values));
  const size_t bytes = filter_bytes(items, summary.probes);
  const size_t pages = (bytes + kPageBytes - 1) / kPageBytes;
  const size_t page_bytes = bytes / pages;
  std::string filter(pages * page_bytes, '\0');
  for (const auto& [item, granules] : items) {
    char* page = &filter[page_of(item, pages) * page_bytes];
    for_each_probe(item, page_bytes, summary.probes, [&](size_t place) { page[place] |= granules; });
  }
  BlockRun run;
  BlockWriter writer({}, run);
  for (size_t page = 0; page < pages; ++page) writer.add({&filter[page * page_bytes], page_bytes});
  return run;
}

size_t page_of(uint64_t item, size_t pages) { return (item >> 32) * pages >> 32; }

GranuleMask granules_with(uint64_t item, std::string_view page, size_t probes) {
  require_intact(!page.empty(), "a page of a skip index is empty");
  GranuleMask granules = kAllGranules;
  for_each_probe(item, page.size(), probes, [&](size_t place) { granules &= page[place]; });
  return granules;
}

}  // namespace varve
