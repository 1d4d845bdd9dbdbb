#include <algorithm>
#include <bit>

#include "core/hash.h"
#include "storage/encoding/integers.h"
#include "storage/encoding/strings.h"

namespace varve {
namespace {

// Less text than this would not repay a symbol table.
constexpr size_t kLeastTextForSymbols = 8 * 1024;

struct Entries {
  std::vector<StringRef> strings;
  std::vector<uint32_t> of_rows;
  std::optional<uint32_t> null_entry;
};

// Finds the distinct strings a batch at a time, so that the misses in the cache overlap.
class Deduplicator {
 public:
  explicit Deduplicator(size_t rows) : slots_(std::bit_ceil(2 * rows + 2)), shift_(65 - std::bit_width(slots_.size())) {
    result_.of_rows.resize(rows);
  }

  // `null_text` is the text of the entry for NULL.
  Entries run(std::span<const StringRef> strings, const uint8_t* nulls, const StringRef& null_text) && {
    constexpr size_t kBatch = 32;
    uint64_t hashes[kBatch];
    for (size_t start = 0; start < strings.size(); start += kBatch) {
      const size_t end = std::min(start + kBatch, strings.size());
      for (size_t row = end; row < std::min(end + kBatch, strings.size()); ++row) prefetch_text(strings[row]);
      for (size_t row = start; row < end; ++row) {
        hashes[row - start] = hash_string(strings[row]);
        __builtin_prefetch(&slots_[hashes[row - start] >> shift_]);
      }
      for (size_t row = start; row < end; ++row) {
        result_.of_rows[row] = nulls && nulls[row] ? null_entry(null_text) : entry(strings[row], hashes[row - start]);
      }
    }
    return std::move(result_);
  }

 private:
  struct Slot {
    uint32_t tag = 0;  // Odd once the slot is taken.
    uint32_t entry = 0;
  };

  static void prefetch_text(const StringRef& text) {
    __builtin_prefetch(text.data());
    __builtin_prefetch(text.data() + text.size());
  }

  uint32_t add(const StringRef& text) {
    result_.strings.push_back(text);
    return result_.strings.size() - 1;
  }

  uint32_t null_entry(const StringRef& text) {
    if (!result_.null_entry) result_.null_entry = add(text);
    return *result_.null_entry;
  }

  uint32_t entry(const StringRef& text, uint64_t hash) {
    const uint32_t tag = hash >> 16 | 1;
    for (size_t at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      Slot& slot = slots_[at];
      if (slot.tag == tag && result_.strings[slot.entry] == text) return slot.entry;
      if (slot.tag == 0) return (slot = {tag, add(text)}).entry;
    }
  }

  std::vector<Slot> slots_;
  const int shift_;
  Entries result_;
};

std::span<const StringRef> page_of(std::span<const StringRef> entries, size_t first) {
  return entries.subspan(first, std::min(kPageEntries, entries.size() - first));
}

// Lays out pages, with symbols or as plain text.
class PageEncoder {
 public:
  PageEncoder() = default;
  explicit PageEncoder(std::span<const Symbol> symbols) : encoder_(symbols) {}

  // Valid until the next call.
  std::string_view encode(std::span<const StringRef> entries) {
    page_.clear();
    if (!encoder_) {
      for (const StringRef& entry : entries) page_.append(entry.view());
      return page_;
    }
    encoder_->encode(entries, codes_, code_counts_);
    encode_integers<uint32_t>(code_counts_, page_);
    return page_.append(codes_);
  }

 private:
  std::optional<SymbolEncoder> encoder_;
  std::string page_;
  std::string codes_;
  std::vector<uint32_t> code_counts_;
};

// None unless they store a page from the middle in less space than the codec alone.
std::vector<Symbol> worthwhile_symbols(std::span<const StringRef> entries, Codec codec, BlockWriter& pages) {
  size_t bytes = 0;
  for (const StringRef& entry : entries) {
    if (entry.size() > SymbolEncoder::kLongestString) return {};
    bytes += entry.size();
  }
  if (bytes < kLeastTextForSymbols || codec.method == Codec::Method::none) return {};

  std::vector<Symbol> symbols = choose_symbols(entries);
  const auto trial = page_of(entries, entries.size() / 2 / kPageEntries * kPageEntries);
  const size_t with_symbols = pages.stored_size(PageEncoder(symbols).encode(trial));
  if (with_symbols > pages.stored_size(PageEncoder().encode(trial))) symbols.clear();
  return symbols;
}

void write_text(StringHead head, std::span<const StringRef> entries, Codec codec, BlockRun& run) {
  BlockWriter pages(codec, run);
  const std::vector<Symbol> symbols = worthwhile_symbols(entries, codec, pages);
  head.has_symbols = !symbols.empty();

  std::vector<uint32_t> lengths(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) lengths[i] = entries[i].size();
  std::string head_block;
  ByteWriter out(head_block);
  out.fixed(head);
  encode_integers<uint32_t>(lengths, head_block);
  if (head.has_symbols) write_symbols(symbols, out);
  BlockWriter(codec, run).add(head_block);

  PageEncoder encoder = head.has_symbols ? PageEncoder(symbols) : PageEncoder();
  for (size_t first = 0; first < entries.size(); first += kPageEntries) {
    pages.add(encoder.encode(page_of(entries, first)));
  }
}

}  // namespace

void encode_strings(const Vector& strings, std::span<const uint32_t> cuts, Codec codec, BlockRun& run,
                    std::span<std::string> granules) {
  const auto rows = strings.values<StringRef>();
  const bool is_fixed = strings.type().id() == TypeId::fixed_string;
  const std::string null_text(is_fixed && strings.nulls() ? strings.type().fixed_length() : 0, '\0');
  const Entries distinct = Deduplicator(rows.size()).run(rows, strings.nulls(), StringRef(null_text));

  const bool has_repeats = distinct.null_entry || distinct.strings.size() < rows.size() - rows.size() / 16;
  const std::span<const StringRef> entries = has_repeats ? distinct.strings : rows;
  const uint32_t count = entries.size();
  write_text({count, distinct.null_entry.value_or(count), has_repeats}, entries, codec, run);

  for (size_t i = 0; i < granules.size(); ++i) {
    if (has_repeats) {
      encode_integers(std::span(distinct.of_rows).subspan(cuts[i], cuts[i + 1] - cuts[i]), granules[i]);
    } else {
      ByteWriter(granules[i]).varint(cuts[i]);
    }
  }
}

}  // namespace varve
