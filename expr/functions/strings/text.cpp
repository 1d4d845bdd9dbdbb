#include "expr/functions/strings/text.h"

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

// Bytes that are not UTF-8 stay as they are.
void append_mapped_code_points(std::string& out, std::string_view text, wint_t (*map)(wint_t, locale_t)) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);  // Built into the C library.
  while (!text.empty()) {
    const auto [value, bytes] = decode_code_point(text);
    bytes == 0 ? out.push_back(text[0]) : append_code_point(map(value, unicode), out);
    text.remove_prefix(std::max<size_t>(bytes, 1));
  }
}

}  // namespace

void append_lower_ascii(std::string& out, std::string_view text) noexcept {
  append_mapped_bytes<ascii::lower>(out, text);
}
void append_upper_ascii(std::string& out, std::string_view text) noexcept {
  append_mapped_bytes<ascii::upper>(out, text);
}
void append_lower_utf8(std::string& out, std::string_view text) noexcept {
  append_mapped_code_points(out, text, towlower_l);
}
void append_upper_utf8(std::string& out, std::string_view text) noexcept {
  append_mapped_code_points(out, text, towupper_l);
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
