#include "expr/functions/strings/text.h"

#include <array>
#include <clocale>
#include <cwctype>

#include "core/text/ascii.h"
#include "core/text/strings.h"

namespace varve {
namespace {

template <char (*kMap)(char)>
void append_mapped_bytes(std::string& out, std::string_view text) {
  const size_t start = out.size();
  out.resize(start + text.size());
  char* __restrict mapped = out.data() + start;
  for (const char byte : text) *mapped++ = kMap(byte);
}

// The C library's map of one letter case to the other, with a table of the code points that take up to two bytes.
class CaseMap {
 public:
  explicit CaseMap(wint_t (*map)(wint_t, locale_t)) : map_(map) {
    for (size_t value = 0; value < table_.size(); ++value) table_[value] = map_(value, unicode_);
  }

  // Bytes that are not UTF-8 stay as they are.
  void append(std::string& out, std::string_view text) const {
    for (size_t at = append_in_place(out, text); at < text.size();) {
      const auto [value, bytes] = decode_code_point(text.substr(at));
      bytes == 0 ? out.push_back(text[at]) : append_code_point(map_(value, unicode_), out);
      at += std::max<size_t>(bytes, 1);
    }
  }

 private:
  // Maps the start of the text, as far as each code point keeps its number of bytes. Returns how far that is.
  size_t append_in_place(std::string& out, std::string_view text) const {
    const size_t start = out.size();
    out += text;
    char* __restrict mapped = out.data() + start;
    size_t at = 0;
    while (at < text.size()) {
      const auto lead = static_cast<uint8_t>(text[at]);
      if (lead < 0x80) {
        mapped[at++] = static_cast<char>(table_[lead]);
      } else if (lead >= 0xC2 && lead < 0xE0 && at + 1 < text.size() && is_continuation_byte(text[at + 1])) {
        const char32_t value = table_[(lead & 0x1F) << 6 | (text[at + 1] & 0x3F)];
        if (value < 0x80 || value >= 0x800) break;
        mapped[at++] = static_cast<char>(0xC0 | value >> 6);
        mapped[at++] = static_cast<char>(0x80 | (value & 0x3F));
      } else {
        const auto [value, bytes] = decode_code_point(text.substr(at));
        if (map_(value, unicode_) != value) break;
        at += std::max<size_t>(bytes, 1);
      }
    }
    out.resize(start + at);
    return at;
  }

  const locale_t unicode_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);  // Built into the C library.
  wint_t (*const map_)(wint_t, locale_t);
  std::array<char32_t, 0x800> table_;
};

}  // namespace

void append_lower_ascii(std::string& out, std::string_view text) noexcept {
  append_mapped_bytes<ascii::lower>(out, text);
}
void append_upper_ascii(std::string& out, std::string_view text) noexcept {
  append_mapped_bytes<ascii::upper>(out, text);
}
void append_lower_utf8(std::string& out, std::string_view text) noexcept {
  static const CaseMap to_lower(towlower_l);
  is_ascii(text) ? append_lower_ascii(out, text) : to_lower.append(out, text);
}
void append_upper_utf8(std::string& out, std::string_view text) noexcept {
  static const CaseMap to_upper(towupper_l);
  is_ascii(text) ? append_upper_ascii(out, text) : to_upper.append(out, text);
}

void require_string_size(size_t bytes) {
  if (bytes <= StringRef::kMaxBytes) return;
  throw Error(ErrorCode::TOO_LARGE_STRING_SIZE, "The result would be longer than {}, which is the limit for a string",
              readable_size(StringRef::kMaxBytes));
}

void accept_string_array(CallSite& call, size_t index) {
  const Type type = call.type(index);
  const bool has_strings =
      type.id() == TypeId::array && (type.element().is_string() || type.element().id() == TypeId::nothing);
  call.require(index, has_strings, "an array of strings");
  call.convert(index, string_array_type());
}

std::span<const StringRef> strings_of(const Vector& arrays, size_t row) {
  const auto offsets = arrays.base().offsets().subspan(arrays.base_row(row));
  return arrays.base().elements().values<StringRef>().subspan(offsets[0], offsets[1] - offsets[0]);
}

Bind bind_pieces(void (*split)(std::string_view text, VectorBuilder& pieces)) {
  return [=](CallSite& call) -> BoundFunction {
    call.require_count(1);
    call.require_string(0);
    const auto kernel = [=](const Batch& batch) {
      const RowReader<std::string_view> texts(batch[0]);
      return collect_pieces(batch, [&](size_t row, VectorBuilder& pieces) { split(texts[row], pieces); });
    };
    return {.result_type = string_array_type(), .kernel = kernel, .is_costly = true};
  };
}

}  // namespace varve
