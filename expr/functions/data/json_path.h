// expr/functions/data/json_path.h: the paths of SQL/JSON, such as $.lines[*].price.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace varve {

// The member of an object that has `key`; or else the elements of an array from `begin`, up to but without `end`.
struct JsonStep {
  std::optional<std::string> key;
  size_t begin = 0;
  size_t end = 0;
};

// After the $ come .key, ."key", ['key'], [3], [1 to 3] and [*]. Throws for anything else.
std::vector<JsonStep> parse_json_path(std::string_view path);

}  // namespace varve
