#include "expr/functions/general/type_names.h"

#include <fmt/core.h>

#include "core/text/strings.h"

namespace varve {

std::string pretty_type_name(const Type& type, size_t depth) {
  constexpr size_t kIndent = 4;
  if (!type.is_nested() || !type.function_name().empty()) return type.name();
  if (type.id() == TypeId::array) return fmt::format("Array({})", pretty_type_name(type.element(), depth));

  const bool is_map = type.id() == TypeId::map;
  const Type& tuple = is_map ? type.element() : type;
  const std::vector<std::string>& names = tuple.field_names();
  std::vector<std::string> fields;
  for (const Type& field : tuple.fields()) {
    fields.push_back(names.empty()
                         ? pretty_type_name(field, depth)
                         : fmt::format("\n{:{}}{} {}", "", kIndent * (depth + 1),
                                       backquote_if_needed(names[fields.size()]), pretty_type_name(field, depth + 1)));
  }
  return fmt::format("{}({})", is_map ? "Map" : "Tuple", join(fields, names.empty() ? ", " : ","));
}

}  // namespace varve
