#include <algorithm>
#include <numeric>

#include "storage/encoding/integers.h"
#include "storage/encoding/strings.h"

namespace varve {
namespace {

// Decoding a string alone takes about this many times as long as decoding it with its neighbours.
constexpr size_t kCostOfSingleString = 2;

Rows as_numbers(const Buffer& buffer) { return {buffer.as<const uint32_t>(), buffer.size() / sizeof(uint32_t)}; }

uint64_t total(Rows values) { return std::accumulate(values.begin(), values.end(), uint64_t{0}); }

Buffer demanded(const Buffer& entry_numbers, const Demand& demand) {
  return demand.select(Vector::wrap(TypeId::uint32, entry_numbers, as_numbers(entry_numbers).size())).data();
}

}  // namespace

StringDecoder::StringDecoder(Type type, BlockSource& blocks, size_t head_block)
    : type_(std::move(type)), blocks_(blocks), first_page_block_(head_block + 1) {
  const Buffer block = blocks.read(head_block);
  ByteReader in(block.view());
  head_ = in.fixed<StringHead>();
  const size_t pages = (head_.entries + kPageEntries - 1) / kPageEntries;
  require_intact(first_page_block_ + pages <= blocks.count(), "pages of text are missing");
  require_intact(head_.null_entry == head_.entries || (type_.is_nullable() && head_.null_entry < head_.entries),
                 "a NULL is out of place");
  lengths_ = decode_positions<uint32_t>(in, head_.entries, StringRef::kMaxBytes + 1);
  if (type_.id() == TypeId::fixed_string) {
    const Rows lengths = as_numbers(lengths_);
    const size_t right = std::count(lengths.begin(), lengths.end(), type_.fixed_length());
    require_intact(right == lengths.size(), "a FixedString has the wrong length");
  }
  if (head_.has_symbols) symbols_.emplace(in);
  pages_.resize(pages);
}

Buffer StringDecoder::read_entry_numbers(ByteReader& granule, size_t count) const {
  if (head_.has_repeats) return decode_positions<uint32_t>(granule, count, head_.entries);
  const uint64_t first = granule.varint();
  require_intact(first <= head_.entries && count <= head_.entries - first, "a string is out of range");
  Buffer numbers = Buffer::allocate_for<uint32_t>(count);
  std::iota(numbers.as<uint32_t>(), numbers.as<uint32_t>() + count, static_cast<uint32_t>(first));
  return numbers;
}

Vector StringDecoder::strings(const Buffer& entry_numbers, const Demand& demand) {
  const Rows all = as_numbers(entry_numbers);
  const size_t count = demand.count(all.size());
  if (count == 0) return Vector::allocate(type_, 0);

  if (!head_.has_repeats) {
    if (count * kCostOfSingleString >= all.size()) return demand.select(decode_range(all[0], all.size()));
    return decode_each(demanded(entry_numbers, demand));
  }
  if (!dictionary_) {
    const size_t expected = decoded_singly_ + count * demand.granules;
    if (pages_.size() > 1 && expected * kCostOfSingleString < head_.entries) {
      decoded_singly_ += count;
      return decode_each(demanded(entry_numbers, demand));
    }
    dictionary_ = Dictionary::make(decode_pages(0, pages_.size()));
    pages_.clear();
  }
  return Vector::encoded(dictionary_, demanded(entry_numbers, demand), count);
}

Vector StringDecoder::lengths(const Buffer& entry_numbers, const Demand& demand) {
  const Buffer wanted = demanded(entry_numbers, demand);
  const size_t count = as_numbers(wanted).size();
  if (!length_dictionary_) {
    // Work on a dictionary is done once for each entry, which is a gain only if they are few.
    constexpr size_t kLeastRowsPerEntry = 4;
    if (count * demand.granules < head_.entries * kLeastRowsPerEntry) return decode_lengths(as_numbers(wanted));
    std::vector<uint32_t> all(head_.entries);
    std::iota(all.begin(), all.end(), 0);
    length_dictionary_ = Dictionary::make(decode_lengths(all));
  }
  return Vector::encoded(length_dictionary_, wanted, count);
}

Vector StringDecoder::decode_lengths(Rows entries) const {
  Vector result = Vector::allocate(Type(TypeId::uint64).nullable(type_.is_nullable()), entries.size());
  uint64_t* out = result.mutable_values<uint64_t>().data();
  const auto* lengths = lengths_.as<uint32_t>();
  for (size_t i = 0; i < entries.size(); ++i) out[i] = lengths[entries[i]];
  mark_nulls(result, entries);
  return result;
}

void StringDecoder::mark_nulls(Vector& values, Rows entries) const {
  if (head_.null_entry == head_.entries) return;
  const Buffer mask = Buffer::allocate(entries.size());
  std::transform(entries.begin(), entries.end(), mask.data(),
                 [null_entry = head_.null_entry](uint32_t entry) { return entry == null_entry; });
  values.set_nulls(mask);
}

Rows StringDecoder::lengths_of(size_t page) const {
  const Rows rest = as_numbers(lengths_).subspan(page * kPageEntries);
  return rest.first(std::min(kPageEntries, rest.size()));
}

StringDecoder::Page StringDecoder::read_page(size_t page, bool with_starts) const {
  Page result{.block = blocks_.read(first_page_block_ + page)};
  ByteReader in(result.block.view());
  const Buffer code_counts = symbols_ ? decode_integers<uint32_t>(in, lengths_of(page).size()) : Buffer();
  result.codes = in.rest();
  if (!with_starts) return result;

  const Rows sizes = symbols_ ? as_numbers(code_counts) : lengths_of(page);
  require_intact(total(sizes) == result.codes.size(), "a page of text has the wrong size");
  result.starts.resize(sizes.size() + 1);
  std::inclusive_scan(sizes.begin(), sizes.end(), result.starts.begin() + 1, std::plus(), uint64_t{0});
  return result;
}

void StringDecoder::decode_text(std::string_view codes, char* out, size_t size) const {
  if (symbols_) return symbols_->decode(codes, out, size);
  require_intact(codes.size() == size, "text has the wrong length");
  std::memcpy(out, codes.data(), size);
}

Vector StringDecoder::decode_pages(size_t first, size_t end) const {
  const size_t first_entry = first * kPageEntries;
  const size_t count = std::min<size_t>(end * kPageEntries, head_.entries) - first_entry;
  const Buffer text = Buffer::allocate(total(as_numbers(lengths_).subspan(first_entry, count)));
  Vector result = Vector::allocate(type_, count);
  result.keep_alive(text.owner());

  char* next_text = text.data();
  StringRef* next_string = result.mutable_values<StringRef>().data();
  for (size_t page = first; page < end; ++page) {
    decode_text(read_page(page, false).codes, next_text, total(lengths_of(page)));
    for (const uint32_t length : lengths_of(page)) {
      *next_string++ = StringRef({next_text, length});
      next_text += length;
    }
  }
  if (head_.null_entry - first_entry < count) {
    const Buffer mask = Buffer::zeroed(count);
    mask.data()[head_.null_entry - first_entry] = 1;
    result.set_nulls(mask);
  }
  return result;
}

Vector StringDecoder::decode_range(size_t first_entry, size_t count) const {
  const size_t end_page = (first_entry + count + kPageEntries - 1) / kPageEntries;
  return decode_pages(first_entry / kPageEntries, end_page).slice(first_entry % kPageEntries, count);
}

Vector StringDecoder::decode_each(const Buffer& entry_numbers) {
  const Rows entries = as_numbers(entry_numbers);
  const Rows lengths = as_numbers(lengths_);
  size_t bytes = 0;
  for (const uint32_t entry : entries) bytes += lengths[entry];
  const Buffer text = Buffer::allocate(bytes);
  Vector result = Vector::allocate(type_, entries.size());
  result.keep_alive(text.owner());

  char* next_text = text.data();
  StringRef* next_string = result.mutable_values<StringRef>().data();
  for (const uint32_t entry : entries) {
    Page& page = pages_[entry / kPageEntries];
    if (page.starts.empty()) page = read_page(entry / kPageEntries, true);
    const uint64_t* start = &page.starts[entry % kPageEntries];
    decode_text({page.codes.data() + start[0], start[1] - start[0]}, next_text, lengths[entry]);
    *next_string++ = StringRef({next_text, lengths[entry]});
    next_text += lengths[entry];
  }
  mark_nulls(result, entries);
  return result;
}

}  // namespace varve
