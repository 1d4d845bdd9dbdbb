// storage/index/bloom_filter.h: the Bloom filters of all granules of a row group, laid over each other.
//
// A filter is pages of bytes, and bit g of each byte belongs to granule g. All the probes of an item fall in one page,
// so one small read answers for the whole group. Items are hashes, which mean the same in every release.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/vector/vector.h"
#include "storage/encoding/block.h"
#include "storage/part/table_schema.h"

namespace varve {

using GranuleMask = uint8_t;  // A bit for each granule of a row group.
inline constexpr GranuleMask kAllGranules = 0xff;

using FilterItems = std::vector<uint64_t>;

// Text that a string is known to contain, and whether a word is known to break at either end of it.
struct Fragment {
  std::string_view text;
  bool starts_word = true;
  bool ends_word = true;
};

// These append the items that a filter has if it was given the value, or any string with the fragment in it.
void add_items_of_value(const Summary& summary, const Vector& flat, size_t row, FilterItems& items);
void add_items_of_fragment(const Summary& summary, const Fragment& fragment, FilterItems& items);

// A block for each page. `values` are a row group's, flat or a dictionary. Of arrays it takes the elements.
BlockRun encode_filter(const Summary& summary, const Vector& values);

size_t page_of(uint64_t item, size_t pages);
GranuleMask granules_with(uint64_t item, std::string_view page, size_t probes);

}  // namespace varve
