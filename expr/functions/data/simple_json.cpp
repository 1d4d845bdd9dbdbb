// JSON without a parser: the simpleJSON functions take whatever follows the first "key": in the text, at any depth.
#include <charconv>

#include "core/text/escape.h"
#include "core/text/write.h"
#include "expr/functions/families.h"
#include "expr/functions/strings/substring_search.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

using Text = std::string_view;

std::optional<Text> find_value(Text text, Text key) {
  const std::string label = '"' + std::string(key) + "\":";
  const size_t place = find_substring(text, label);
  return place == Text::npos ? std::nullopt : std::optional(text.substr(place + label.size()));
}

bool has(Text text, Text key) noexcept { return find_value(text, key).has_value(); }
bool is_true(Text text, Text key) noexcept { return find_value(text, key).value_or("").starts_with("true"); }

template <typename T>
T number(Text text, Text key) noexcept {
  const Text value = find_value(text, key).value_or("");
  T parsed = 0;
  std::from_chars(value.begin() + value.starts_with('"'), value.end(), parsed);
  return parsed;
}

Text raw(Text text, Text key) noexcept {
  const Text value = find_value(text, key).value_or("");
  size_t depth = 0;
  for (size_t i = 0; i < value.size(); ++i) {
    if (value[i] == '"') i += std::min(quoted_size(value.substr(i)), value.size() - i) - 1;
    if (depth == 0 && (value[i] == ',' || value[i] == '}')) return value.substr(0, i);
    depth += value[i] == '[' || value[i] == '{';
    depth -= depth > 0 && (value[i] == ']' || value[i] == '}');
  }
  return value;
}

void string(std::string& out, Text text, Text key) noexcept {
  const Text value = find_value(text, key).value_or("");
  const size_t size = value.starts_with('"') ? quoted_size(value) : Text::npos;
  if (size != Text::npos && !append_json_unescaped(value.substr(1, size - 2), out)) out.clear();
}

BoundFunction bind_to_json(CallSite& call) {
  call.require_count(1);
  return {TypeId::string, [](const Batch& batch) { return to_text(batch[0], {.style = TextStyle::json}); }};
}

}  // namespace

void register_simple_json(FunctionRegistry& registry) {
  const auto add = [&](const std::string& name, std::string_view what, const char* key, const char* result, Bind bind) {
    registry.add({.name = "simpleJSON" + name,
                  .aliases = {"visitParam" + name},
                  .summary = fmt::format("{}, in JSON that has no spaces.", what),
                  .example = {fmt::format(R"(simpleJSON{}('{{"n":7.5,"s":"x"}}', '{}'))", name, key), result},
                  .bind = std::move(bind)});
  };
  add("Has", "Whether a key occurs", "n", "1", row_function<has>());
  add("ExtractInt", "The Int64 after a key", "n", "7", row_function<number<int64_t>>());
  add("ExtractUInt", "The UInt64 after a key", "n", "7", row_function<number<uint64_t>>());
  add("ExtractFloat", "The Float64 after a key", "n", "7.5", row_function<number<double>>());
  add("ExtractBool", "Whether true follows a key", "n", "0", row_function<is_true>());
  add("ExtractString", "The string after a key", "s", "x", row_function<string>());
  add("ExtractRaw", "The text of the value after a key", "s", "\"x\"", row_function<raw>());
  registry.add({.name = "toJSONString",
                .summary = "A value as JSON text.",
                .example = {"toJSONString(map('a', [1, NULL]))", R"({"a":[1,null]})"},
                .bind = bind_to_json});
}

}  // namespace varve
