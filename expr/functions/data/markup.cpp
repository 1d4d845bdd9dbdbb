// Text inside XML.
#include <algorithm>
#include <charconv>

#include "expr/functions/families.h"
#include "expr/functions/strings/text.h"

namespace varve {
namespace {

struct Entity {
  char character;
  std::string_view name;
};
constexpr Entity kEntities[] = {{'<', "lt"}, {'>', "gt"}, {'&', "amp"}, {'"', "quot"}, {'\'', "apos"}};

void encode_xml(std::string& out, std::string_view text) noexcept {
  for (const char byte : text) {
    const Entity* entity = std::ranges::find(kEntities, byte, &Entity::character);
    if (entity == std::end(kEntities)) {
      out += byte;
    } else {
      out.append("&").append(entity->name).append(";");
    }
  }
}

// What `name`, the text between & and a semicolon, stands for.
std::optional<char32_t> referenced_character(std::string_view name) {
  constexpr uint32_t kLastCodePoint = 0x10FFFF;
  const Entity* entity = std::ranges::find(kEntities, name, &Entity::name);
  if (entity != std::end(kEntities)) return entity->character;
  if (name.size() < 2 || name[0] != '#') return std::nullopt;
  const bool is_hex = ascii::lower(name[1]) == 'x';
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(name.begin() + 1 + is_hex, name.end(), value, is_hex ? 16 : 10);
  if (end != name.end() || error != std::errc() || value > kLastCodePoint) return std::nullopt;
  return value;
}

void decode_xml(std::string& out, std::string_view text) noexcept {
  for (size_t start = 0; (start = text.find('&')) != std::string_view::npos;) {
    out.append(text, 0, start);
    text.remove_prefix(start + 1);
    const std::string_view name = text.substr(0, text.find_first_of(";&"));
    const bool is_closed = text.substr(name.size()).starts_with(';');
    const std::optional<char32_t> character = is_closed ? referenced_character(name) : std::nullopt;
    append_code_point(character.value_or('&'), out);
    if (character) text.remove_prefix(name.size() + 1);
  }
  out += text;
}

}  // namespace

void register_markup(FunctionRegistry& registry) {
  registry.add({.name = "encodeXMLComponent",
                .summary = "Escapes the five characters that XML reserves.",
                .example = {"encodeXMLComponent('a<b')", "a&lt;b"},
                .bind = row_function<encode_xml>()});
  registry.add({.name = "decodeXMLComponent",
                .summary = "Replaces XML's five entities and numeric references by their characters.",
                .example = {"decodeXMLComponent('a&lt;&#98;')", "a<b"},
                .bind = row_function<decode_xml>()});
}

}  // namespace varve
