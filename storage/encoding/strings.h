// storage/encoding/strings.h: the strings of one segment.
//
// Their text is a list of entries: the distinct strings in the order of their first rows, or all the strings if few
// repeat. A head block has the entries' lengths and the symbol table, and the blocks after it have the text of
// kPageEntries entries each. A granule holds only the numbers of its entries. NULL is an entry like any other.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/vector/vector.h"
#include "storage/encoding/block.h"
#include "storage/encoding/demand.h"
#include "storage/encoding/symbols.h"

namespace varve {

inline constexpr size_t kPageEntries = 512;

struct StringHead {
  uint32_t entries = 0;
  uint32_t null_entry = 0;  // Equal to `entries` if there is none.
  uint8_t has_repeats = 0;  // Otherwise each row has the next entry.
  uint8_t has_symbols = 0;
  uint16_t reserved = 0;
};

// Appends the head and the pages of `strings` to `run`, and the rows from cuts[i] to cuts[i + 1] to granules[i].
// `strings` is flat or a result of deduplicate().
void encode_strings(const Vector& strings, std::span<const uint32_t> cuts, Codec codec, BlockRun& run,
                    std::span<std::string> granules);

// Decodes all the text at once, as a dictionary that the granules share, when the demand makes that the less work.
// Until then it decodes single strings, from only the pages that hold them.
class StringDecoder {
 public:
  // `blocks` must outlive the decoder.
  StringDecoder(Type type, BlockSource& blocks, size_t head_block);

  // The entry of each of a granule's `count` rows, as uint32_t.
  Buffer read_entry_numbers(ByteReader& granule, size_t count) const;

  // Both take the result of read_entry_numbers(), and give a row for each that is demanded.
  Vector strings(const Buffer& entry_numbers, const Demand& demand);
  Vector lengths(const Buffer& entry_numbers, const Demand& demand);

 private:
  struct Page {
    Buffer block;
    std::string_view codes;
    std::vector<uint64_t> starts;  // Of each entry in `codes`, and their end.
  };

  Page read_page(size_t page, bool with_starts) const;
  void decode_text(std::string_view codes, char* out, size_t size) const;
  Vector decode_pages(size_t first, size_t end) const;
  Vector decode_range(size_t first_entry, size_t count) const;
  Vector decode_each(const Buffer& entry_numbers);
  Vector decode_lengths(Rows entries) const;
  void mark_nulls(Vector& values, Rows entries) const;
  Rows lengths_of(size_t page) const;

  const Type type_;
  BlockSource& blocks_;
  const size_t first_page_block_;
  StringHead head_;
  Buffer lengths_;
  std::optional<SymbolDecoder> symbols_;

  std::vector<Page> pages_;  // Those that decode_each() has read.
  size_t decoded_singly_ = 0;
  DictionaryPtr dictionary_;
  DictionaryPtr length_dictionary_;
};

}  // namespace varve
