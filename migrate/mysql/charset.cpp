#include "migrate/mysql/charset.h"

#include <iconv.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "core/error.h"
#include "core/text/utf8.h"

namespace varve::mysql {
namespace {

constexpr size_t kMostGrowth = 3;

struct KnownCharset {
  std::string_view name;
  const char* iconv_name;
  bool keeps_ascii = true;
};

constexpr KnownCharset kCharsets[] = {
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
    {"gbk", "GBK"},
    {"gb2312", "EUC-CN"},
    {"gb18030", "GB18030"},
    {"big5", "BIG5"},
    {"euckr", "CP949"},
    {"sjis", "SJIS"},
    {"cp932", "CP932"},
    {"ujis", "EUC-JP"},
    {"eucjpms", "EUC-JP-MS"},
    {"ucs2", "UCS-2BE", false},
    {"utf16", "UTF-16BE", false},
    {"utf16le", "UTF-16LE", false},
    {"utf32", "UTF-32BE", false},
};

bool is_stored_as_is(std::string_view name) {
  return name.empty() || name == "binary" || name == "ascii" || name.starts_with("utf8");
}

}  // namespace

Charset::Charset(std::string_view name) : name_(name) {
  if (is_stored_as_is(name)) return;
  const auto* known = std::ranges::find(kCharsets, name, &KnownCharset::name);
  iconv_t opened = known == std::end(kCharsets) ? nullptr : iconv_open("UTF-8", known->iconv_name);
  if (!opened || reinterpret_cast<intptr_t>(opened) == -1) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "The character set {} is not implemented. Convert the column to utf8mb4.",
                name);
  }
  converter_ = {opened, iconv_close};
  keeps_ascii_ = known->keeps_ascii;
}

bool Charset::is_known(std::string_view name) {
  return is_stored_as_is(name) || std::ranges::count(kCharsets, name, &KnownCharset::name) > 0;
}

std::string_view Charset::convert(std::string_view text) {
  if (keeps_ascii_ && is_ascii(text)) return text;
  buffer_.resize(text.size() * kMostGrowth);
  char* in = const_cast<char*>(text.data());
  char* out = buffer_.data();
  size_t in_left = text.size();
  size_t out_left = buffer_.size();
  while (iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) && in_left > 0) {
    // MySQL's latin1 fills the five gaps of cp1252 with the control characters of the same numbers.
    const std::string stand_in = name_ == "latin1" ? std::string{'\xC2', *in} : "?";
    out = std::ranges::copy(stand_in, out).out;
    out_left -= stand_in.size();
    ++in;
    --in_left;
  }
  buffer_.resize(buffer_.size() - out_left);
  if (name_ == "sjis") {  // MySQL keeps two ASCII characters that the standard replaces.
    boost::replace_all(buffer_, "\u00A5", "\\");
    boost::replace_all(buffer_, "\u203E", "~");
  }
  return buffer_;
}

}  // namespace varve::mysql
