#include <algorithm>

#include "storage/encoding/deduplicate.h"
#include "storage/encoding/integers.h"
#include "storage/encoding/strings.h"

namespace varve {
namespace {

// Less text than this would not repay a symbol table.
constexpr size_t kLeastTextForSymbols = 16 * 1024;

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
  const Vector distinct = strings.is_dictionary() ? strings : deduplicate(strings);
  const uint8_t* nulls = distinct.base().nulls();
  const bool has_repeats = nulls || distinct.base().size() < strings.size() - strings.size() / 16;
  const Vector entries = has_repeats ? distinct.base() : distinct.flatten();
  const uint32_t count = entries.size();
  const uint32_t null_entry = nulls ? std::find(nulls, nulls + count, 1) - nulls : count;
  write_text({count, null_entry, has_repeats}, entries.values<StringRef>(), codec, run);

  for (size_t i = 0; i < granules.size(); ++i) {
    if (has_repeats) {
      encode_integers(distinct.codes().subspan(cuts[i], cuts[i + 1] - cuts[i]), granules[i]);
    } else {
      ByteWriter(granules[i]).varint(cuts[i]);
    }
  }
}

}  // namespace varve
