// expr/functions/strings/text.h: what the string functions share.
#pragma once

#include <string>
#include <string_view>

#include "core/text/ascii.h"
#include "core/text/utf8.h"
#include "expr/row_kernel.h"

namespace varve {

// What positions and lengths count. Most functions come in both kinds, the second with UTF8 after its name.
struct Bytes {
  static size_t length(std::string_view text) { return text.size(); }
  static size_t offset(std::string_view text, size_t index) { return std::min(index, text.size()); }
};
struct CodePoints {
  static size_t length(std::string_view text) { return count_code_points(text); }
  static size_t offset(std::string_view text, size_t index) { return code_point_offset(text, index); }
};

// Words are made of these.
inline bool is_token_byte(char byte) { return ascii::is_alphanumeric(byte) || static_cast<uint8_t>(byte) >= 0x80; }

void append_lower_ascii(std::string& out, std::string_view text) noexcept;
void append_upper_ascii(std::string& out, std::string_view text) noexcept;
void append_lower_utf8(std::string& out, std::string_view text) noexcept;
void append_upper_utf8(std::string& out, std::string_view text) noexcept;

// For a result that can outgrow its arguments. Throws TOO_LARGE_STRING_SIZE.
void require_string_size(size_t bytes);

inline Type string_array_type() { return Type::array(TypeId::string); }

// Converts an array argument to Array(String); and gives the elements of one of its rows.
void accept_string_array(CallSite& call, size_t index);
std::span<const StringRef> strings_of(const Vector& arrays, size_t row);

// An Array(String) from add_pieces(row, builder of the elements).
template <typename AddPieces>
Vector collect_pieces(const Batch& batch, const AddPieces& add_pieces) {
  VectorBuilder result(batch.result_type, batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    add_pieces(row, result.elements());
    result.end_row();
  }
  return result.finish();
}

// The bind step of f(string), where `split` adds the pieces of the string.
Bind bind_pieces(void (*split)(std::string_view text, VectorBuilder& pieces));

}  // namespace varve
