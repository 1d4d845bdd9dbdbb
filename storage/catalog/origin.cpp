#include "storage/catalog/origin.h"

#include <fmt/core.h>

#include <charconv>

#include "core/text/strings.h"
#include "storage/part/part.h"

namespace varve {
namespace {

constexpr std::string_view kBlockLabel = "block:";
constexpr std::string_view kInputLabel = "from:";

std::string describe(std::span<const ActivePart> inputs) {
  std::string text;
  for (const ActivePart& input : inputs) text += ' ' + input.name.text();
  for (const ActivePart& input : inputs) {
    text += fmt::format(" {}{:x}", kInputLabel, input.file->layers().front()->part()->footer().checksum);
  }
  return text;
}

uint64_t number_after(std::string_view label, std::string_view word, int base) {
  uint64_t number = 0;
  std::from_chars(word.begin() + label.size(), word.end(), number, base);
  return number;
}

}  // namespace

std::string insert_origin(RandomId attempt, uint64_t next_block) {
  return fmt::format("insert {} {}{}", attempt.text(), kBlockLabel, next_block);
}

std::string merge_origin(std::span<const ActivePart> inputs) { return "merge" + describe(inputs); }

std::string rewrite_origin(RandomId file, std::span<const ActivePart> inputs) {
  return "rewrite " + file.text() + describe(inputs);
}

PartOrigin PartOrigin::parse(std::string_view text) {
  PartOrigin origin;
  std::vector<PartName> names;
  for (const std::string_view word : split(text, ' ')) {
    if (word.starts_with(kBlockLabel)) origin.block = number_after(kBlockLabel, word, 10);
    if (word.starts_with(kInputLabel)) origin.inputs.push_back(number_after(kInputLabel, word, 16));
    if (std::optional<PartName> name = PartName::parse(word)) names.push_back(std::move(*name));
  }
  if (names.empty()) return origin;
  origin.name = PartName::merged(names);
  origin.block = origin.name->min_block;
  return origin;
}

}  // namespace varve
