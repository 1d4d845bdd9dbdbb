#include "core/text/printable.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "core/text/utf8.h"

namespace varve {
namespace {

bool is_control(char32_t value) { return value < 0x20 || (value >= 0x7F && value <= 0x9F); }

std::string escape(char byte) {
  switch (byte) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: return fmt::format("\\x{:02X}", static_cast<uint8_t>(byte));
  }
}

}  // namespace

std::string printable(std::string_view text, std::string_view kept) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const auto [value, size] = decode_code_point(text);
    const std::string_view bytes = text.substr(0, std::max<size_t>(size, 1));
    if (size > 0 && (!is_control(value) || kept.find(bytes) != std::string_view::npos)) {
      shown += bytes;
    } else {
      for (const char byte : bytes) shown += escape(byte);
    }
    text.remove_prefix(bytes.size());
  }
  return shown;
}

}  // namespace varve
