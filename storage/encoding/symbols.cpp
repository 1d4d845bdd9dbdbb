#include "storage/encoding/symbols.h"

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "core/simd.h"
#include "storage/encoding/block.h"

namespace varve {
namespace {

// Symbols of three bytes have the lower half of the slots, and longer ones the upper half, by their first four.
constexpr size_t kHalfOfSlots = SymbolEncoder::kSlots / 2;

size_t hash_slot(uint32_t prefix) { return prefix * 0x9e3779b1U >> (33 - std::bit_width(kHalfOfSlots)); }
size_t slot_of_three(uint64_t bytes) { return hash_slot(bytes & 0xffffff); }
size_t slot_of_more(uint64_t bytes) { return kHalfOfSlots + hash_slot(bytes); }

// A code in the low byte and the size of its symbol in the high one, so the longer match is the greater.
using Match = uint16_t;

constexpr Match make_match(size_t code, size_t size) { return code | size << 8; }
constexpr Match kEscapeMatch = make_match(kEscapeCode, 1);

// By the number of bytes that a string has left: the filler for those after them.
constexpr auto kFillers = [] {
  std::array<uint64_t, Symbol::kMostBytes + 1> fillers{};
  for (size_t left = 0; left < Symbol::kMostBytes; ++left) fillers[left] = ~uint64_t{0} << 8 * left;
  return fillers;
}();

}  // namespace

struct SymbolEncoder::Tables {
  std::array<uint8_t, kSlots> codes_by_slot;
  std::array<Match, 256 * 256> short_matches;  // By the next two bytes.

  // By code.
  std::array<uint64_t, 256> bytes{};
  std::array<uint64_t, 256> masks{};
  std::array<Match, 256> matches{};

  // Zero if the slot's symbol does not start `word`. That cannot be predicted, so it takes no branch.
  uint32_t long_match(size_t slot, uint64_t word) const {
    const size_t code = codes_by_slot[slot];
    return matches[code] & -static_cast<uint32_t>((word & masks[code]) == bytes[code]);
  }
};

namespace {

// A stretch of whole strings. Its codes start at twice the position of its text, which is room for any.
struct Lane {
  size_t position = 0;
  size_t end = 0;
  size_t written = 0;
};

struct Workspace {
  const SymbolEncoder::Tables& tables;
  const char* text;
  const uint8_t* remaining;
  uint16_t* code_positions;
  char* codes;

  [[gnu::always_inline]] void encode_one(Lane& lane) const {
    const uint64_t word = load_unaligned<uint64_t>(text + lane.position) | kFillers[remaining[lane.position]];
    uint32_t match = tables.short_matches[word & 0xffff];
    match = std::max(match, tables.long_match(slot_of_three(word), word));
    match = std::max(match, tables.long_match(slot_of_more(word), word));

    code_positions[lane.position] = lane.written;
    codes[lane.written] = static_cast<char>(match);
    codes[lane.written + 1] = static_cast<char>(word);
    lane.written += 1 + (match == kEscapeMatch);
    lane.position += match >> 8;
  }
};

// Each step waits for the one before it, so several lanes advance together to keep the CPU busy.
constexpr size_t kLanes = 4;

VARVE_SIMD void encode_lanes(const Workspace work, std::array<Lane, kLanes>& result) {
  auto [a, b, c, d] = result;
  while (a.position < a.end && b.position < b.end && c.position < c.end && d.position < d.end) {
    work.encode_one(a);
    work.encode_one(b);
    work.encode_one(c);
    work.encode_one(d);
  }
  result = {a, b, c, d};
  for (Lane& lane : result) {
    while (lane.position < lane.end) work.encode_one(lane);
  }
}

}  // namespace

void write_symbols(std::span<const Symbol> symbols, ByteWriter& out) {
  out.varint(symbols.size());
  for (const Symbol& symbol : symbols) out.string({reinterpret_cast<const char*>(&symbol.bytes), symbol.size});
}

size_t SymbolEncoder::slot_of(Symbol symbol) {
  return symbol.size == 3 ? slot_of_three(symbol.bytes) : slot_of_more(symbol.bytes);
}

SymbolEncoder::SymbolEncoder(std::span<const Symbol> symbols) {
  auto tables = std::make_shared_for_overwrite<Tables>();
  tables->codes_by_slot.fill(kEscapeCode);
  Match* const short_matches = tables->short_matches.data();
  std::fill_n(short_matches, 256, kEscapeMatch);
  for (size_t code = 0; code < symbols.size(); ++code) {
    if (symbols[code].size == 1) short_matches[symbols[code].bytes] = make_match(code, 1);
  }
  for (size_t second = 1; second < 256; ++second) std::copy_n(short_matches, 256, short_matches + 256 * second);

  for (size_t code = 0; code < symbols.size(); ++code) {
    const Symbol& symbol = symbols[code];
    if (symbol.size == 2) short_matches[symbol.bytes] = make_match(code, 2);
    if (symbol.size <= 2) continue;
    tables->codes_by_slot[slot_of(symbol)] = code;
    tables->bytes[code] = symbol.bytes;
    tables->masks[code] = ~kFillers[symbol.size];
    tables->matches[code] = make_match(code, symbol.size);
  }
  tables_ = std::move(tables);
}

void SymbolEncoder::lay_out(std::span<const StringRef> strings, size_t bytes) {
  if (text_.size() < bytes + Symbol::kMostBytes) {
    text_.resize(bytes + Symbol::kMostBytes);
    remaining_.resize(bytes + Symbol::kMostBytes);
    code_positions_.resize(bytes);
    codes_.resize(2 * bytes);
  }
  std::fill_n(remaining_.data() + Symbol::kMostBytes, bytes, Symbol::kMostBytes);

  // Going backwards, a short string's countdown spills only into places that later ones overwrite.
  constexpr uint64_t kCountdown = 0x0102030405060708;
  size_t end = bytes;
  for (size_t i = strings.size(); i-- > 0;) {
    std::memcpy(remaining_.data() + end, &kCountdown, sizeof(kCountdown));
    end -= strings[i].size();
    std::memcpy(text_.data() + end, strings[i].data(), strings[i].size());
  }
}

void SymbolEncoder::encode(std::span<const StringRef> strings, std::string& codes, std::vector<uint32_t>& code_counts) {
  size_t bytes = 0;
  for (const StringRef& text : strings) bytes += text.size();
  lay_out(strings, bytes);

  std::array<Lane, kLanes> lanes;
  std::array<size_t, kLanes + 1> first_strings{};
  for (size_t lane = 0, next = 0, position = 0; lane < kLanes; ++lane) {
    const size_t start = position;
    while (position < bytes * (lane + 1) / kLanes) position += strings[next++].size();
    lanes[lane] = {start, position, 2 * start};
    first_strings[lane + 1] = next;
  }
  const std::array<Lane, kLanes> starts = lanes;
  const uint8_t* remaining = remaining_.data() + Symbol::kMostBytes;
  encode_lanes({*tables_, text_.data(), remaining, code_positions_.data(), codes_.data()}, lanes);

  codes.clear();
  code_counts.assign(strings.size(), 0);
  for (size_t lane = 0; lane < kLanes; ++lane) {
    codes.append(codes_.data() + starts[lane].written, codes_.data() + lanes[lane].written);
    size_t position = starts[lane].position;
    uint16_t first_code = starts[lane].written;
    for (size_t i = first_strings[lane]; i < first_strings[lane + 1]; ++i) {
      position += strings[i].size();
      const uint16_t next_code = position < lanes[lane].end ? code_positions_[position] : lanes[lane].written;
      code_counts[i] = static_cast<uint16_t>(next_code - first_code);
      first_code = next_code;
    }
  }
}

SymbolDecoder::SymbolDecoder(ByteReader& in) {
  const uint64_t count = in.varint();
  require_intact(count <= kMostSymbols, "there are too many symbols");
  for (size_t code = 0; code < count; ++code) {
    const std::string_view symbol = in.string();
    require_intact(symbol.size() <= Symbol::kMostBytes, "a symbol is too long");
    std::memcpy(&bytes_[code], symbol.data(), symbol.size());
    sizes_[code] = symbol.size();
  }
}

void SymbolDecoder::decode(std::string_view codes, char* out, size_t size) const {
  constexpr size_t kBatch = 8;
  static_assert(kBatch * Symbol::kMostBytes <= Buffer::kPadding);
  const auto* next = reinterpret_cast<const uint8_t*>(codes.data());
  const uint8_t* const last = next + codes.size();
  const char* const end = out + size;
  const auto write_symbol = [&](uint8_t code) {
    std::memcpy(out, &bytes_[code], Symbol::kMostBytes);
    out += sizes_[code];
  };

  while (next < last && out <= end) {
    if (next + kBatch <= last) {
      const auto batch = load_unaligned<uint64_t>(next);
      const bool has_escape = (~batch - 0x0101010101010101) & batch & 0x8080808080808080;
      if (!has_escape) {
#pragma GCC unroll 8
        for (size_t i = 0; i < kBatch; ++i) write_symbol(next[i]);
        next += kBatch;
        continue;
      }
    }
    const uint8_t* const stop = std::min(next + kBatch, last);
    while (next < stop && *next != kEscapeCode) write_symbol(*next++);
    if (next == stop) continue;
    require_intact(next + 1 < last, "text ends in an escape");
    *out++ = static_cast<char>(next[1]);
    next += 2;
  }
  require_intact(out == end, "text has the wrong length");
}

}  // namespace varve
