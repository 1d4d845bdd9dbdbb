// storage/encoding/symbols.h: text as one-byte codes that each stand for up to eight bytes, after the FSST paper.
//
// No code spans two strings, so any string decodes alone, and strings that lie together decode in one pass.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/io/bytes.h"
#include "core/types/string_ref.h"

namespace varve {

struct Symbol {
  static constexpr size_t kMostBytes = 8;

  uint64_t bytes = 0;  // Zero beyond `size`.
  uint8_t size = 0;
};

inline constexpr uint8_t kEscapeCode = 255;  // The byte after it stands for itself.
inline constexpr size_t kMostSymbols = kEscapeCode;

// The symbols that best shorten a sample of `strings`. They depend only on the strings.
std::vector<Symbol> choose_symbols(std::span<const StringRef> strings);

void write_symbols(std::span<const Symbol> symbols, ByteWriter& out);

class SymbolEncoder {
 public:
  static constexpr size_t kLongestString = 32767;

  explicit SymbolEncoder(std::span<const Symbol> symbols);

  // Sets `codes` to the codes of all `strings`, and `code_counts` to how many each has.
  void encode(std::span<const StringRef> strings, std::string& codes, std::vector<uint32_t>& code_counts);

  // The slot that a symbol of three or more bytes needs. Symbols that are used together must not share one.
  static size_t slot_of(Symbol symbol);
  static constexpr size_t kSlots = 8192;

  // Stands for what lies past the end of a string, so no symbol of two or more bytes may end in it.
  static constexpr uint8_t kFiller = 0xff;

  struct Tables;

 private:
  void lay_out(std::span<const StringRef> strings, size_t bytes);

  std::shared_ptr<const Tables> tables_;

  // One entry for each byte of the strings being encoded.
  std::vector<char> text_;
  std::vector<uint8_t> remaining_;        // In its string, up to Symbol::kMostBytes; after that many spare entries.
  std::vector<uint16_t> code_positions_;  // The low bits of where in codes_ the symbol that starts here went.

  std::vector<char> codes_;
};

class SymbolDecoder {
 public:
  explicit SymbolDecoder(ByteReader& in);

  // Writes exactly `size` bytes of text, and anything to the Buffer::kPadding bytes after them.
  void decode(std::string_view codes, char* out, size_t size) const;

 private:
  std::array<uint64_t, 256> bytes_{};
  std::array<uint8_t, 256> sizes_{};
};

}  // namespace varve
