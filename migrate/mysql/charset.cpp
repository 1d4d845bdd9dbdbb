#include "migrate/mysql/charset.h"

#include <iconv.h>

#include <algorithm>
#include <span>

#include "core/error.h"
#include "core/text/ascii.h"
#include "core/text/utf8.h"

namespace varve::mysql {
namespace {

constexpr size_t kMostGrowth = 3;

// A run of characters for which iconv and MySQL differ.
struct Correction {
  char32_t iconv_first;
  char32_t mysql_first;
  char32_t count = 1;
};

constexpr Correction kSjisCorrections[] = {{0xA5, '\\'}, {0x203E, '~'}, {0xFF3C, '\\'}};

// Some signs; and the kana, Cyrillic letters and circled numbers that iconv takes for private use.
constexpr Correction kBig5Corrections[] = {
    {0x2027, 0x2022},    {0xFE51, 0xFF64},     {0xAF, 0x203E},       {0xFF5E, 0x223C},     {0x2295, 0x2641},
    {0x2299, 0x2609},    {0x2215, 0xFF0F},     {0xFE68, 0xFF3C},     {0xFFE5, 0xA5},       {0xFFE0, 0xA2, 2},
    {0xF6B1, 0x30FE},    {0xF6B2, 0x309D, 2},  {0xF6B4, 0x3005},     {0xF6B5, 0x3041, 83}, {0xF708, 0x30A1, 86},
    {0xF75E, 0x414, 2},  {0xF760, 0x401},      {0xF761, 0x416, 7},   {0xF768, 0x423, 19},  {0xF77B, 0x451},
    {0xF77C, 0x436, 26}, {0xF796, 0x2460, 10}, {0xF7A0, 0x2474, 10},
};

}  // namespace

struct Charset::Known {
  std::string_view name;
  const char* iconv_name;
  size_t width = 1;  // The usual bytes of a character that is not in ASCII.
  bool keeps_ascii = true;
  std::span<const Correction> corrections = {};
};

namespace {

constexpr Charset::Known kCharsets[] = {
    {"latin1", "CP1252"},
    {"latin2", "ISO-8859-2"},
    {"latin5", "ISO-8859-9"},
    {"latin7", "ISO-8859-13"},
    {"cp1250", "CP1250"},
    {"cp1251", "CP1251"},
    {"cp1256", "CP1256"},
    {"cp1257", "CP1257"},
    {"cp850", "CP850"},
    {"cp852", "CP852"},
    {"cp866", "CP866"},
    {"koi8r", "KOI8-R"},
    {"koi8u", "KOI8-U"},
    {"greek", "ISO-8859-7"},
    {"hebrew", "ISO-8859-8"},
    {"tis620", "TIS-620"},
    {"macroman", "MACINTOSH"},
    {"macce", "MAC-CENTRALEUROPE"},
    {"hp8", "HP-ROMAN8"},
    {"dec8", "DEC-MCS"},
    {"armscii8", "ARMSCII-8"},
    {"gbk", "GBK", 2},
    {"gb2312", "EUC-CN", 2},
    {"gb18030", "GB18030", 2},
    {"big5", "BIG5", 2, true, kBig5Corrections},
    {"euckr", "CP949", 2},
    {"sjis", "SJIS", 2, true, kSjisCorrections},
    {"cp932", "CP932", 2},
    {"ujis", "EUC-JP", 2},
    {"eucjpms", "EUC-JP-MS", 2},
    {"ucs2", "UCS-2BE", 2, false},
    {"utf16", "UTF-16BE", 2, false},
    {"utf16le", "UTF-16LE", 2, false},
    {"utf32", "UTF-32BE", 4, false},
};

bool is_stored_as_is(std::string_view name) {
  return name.empty() || name == "binary" || name == "ascii" || name.starts_with("utf8");
}

// Of the first character of `text`, which iconv refuses. Its later bytes must not be read as the start of the next.
size_t width_of_refused(const Charset::Known& charset, std::string_view text) {
  const bool is_long_euc = (charset.name == "ujis" || charset.name == "eucjpms") && text[0] == '\x8F';
  const bool is_long_gb = charset.name == "gb18030" && text.size() > 1 && ascii::is_digit(text[1]);
  return std::min(text.size(), is_long_euc ? 3 : is_long_gb ? 4 : charset.width);
}

// What MySQL makes of a character that iconv refuses.
char32_t stand_in(std::string_view charset, std::string_view character) {
  const auto last = static_cast<uint8_t>(character.back());
  if (charset == "latin1") return last;  // The five gaps of cp1252 are the control characters of the same numbers.
  if (charset != "ujis" || character.size() < 2) return '?';
  constexpr int kFirstUserRow = 0xF5;  // Each of its two planes ends with ten rows for private use.
  constexpr int kFirstCell = 0xA1;
  const auto row = static_cast<uint8_t>(character[character.size() - 2]);
  if (row < kFirstUserRow || last < kFirstCell) return '?';
  return 0xE000 + (row - kFirstUserRow + (character.size() == 3 ? 10 : 0)) * 94 + last - kFirstCell;
}

std::string corrected(std::string_view text, std::span<const Correction> corrections) {
  std::string out;
  while (!text.empty()) {
    const CodePoint next = decode_code_point(text);
    VARVE_ASSERT(next.bytes > 0);
    const auto found = std::ranges::find_if(
        corrections, [&](const Correction& run) { return next.value - run.iconv_first < run.count; });
    append_code_point(found == corrections.end() ? next.value : next.value - found->iconv_first + found->mysql_first,
                      out);
    text.remove_prefix(next.bytes);
  }
  return out;
}

}  // namespace

Charset::Charset(std::string_view name) {
  if (is_stored_as_is(name)) return;
  const auto* known = std::ranges::find(kCharsets, name, &Known::name);
  iconv_t opened = known == std::end(kCharsets) ? nullptr : iconv_open("UTF-8", known->iconv_name);
  if (!opened || reinterpret_cast<intptr_t>(opened) == -1) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "The character set {} is not implemented. Convert the column to utf8mb4.",
                name);
  }
  converter_ = {opened, iconv_close};
  known_ = known;
}

bool Charset::is_known(std::string_view name) {
  return is_stored_as_is(name) || std::ranges::count(kCharsets, name, &Known::name) > 0;
}

std::string_view Charset::convert(std::string_view text) {
  if (known_->keeps_ascii && is_ascii(text)) return text;
  buffer_.resize(text.size() * kMostGrowth);
  char* in = const_cast<char*>(text.data());
  char* out = buffer_.data();
  size_t in_left = text.size();
  size_t out_left = buffer_.size();
  while (iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) && in_left > 0) {
    const size_t width = width_of_refused(*known_, {in, in_left});
    std::string character;
    append_code_point(stand_in(known_->name, {in, width}), character);
    out = std::ranges::copy(character, out).out;
    out_left -= character.size();
    in += width;
    in_left -= width;
  }
  buffer_.resize(buffer_.size() - out_left);
  if (!known_->corrections.empty()) buffer_ = corrected(buffer_, known_->corrections);
  return buffer_;
}

}  // namespace varve::mysql
