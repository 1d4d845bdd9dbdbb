#include "expr/registry.h"

#include "core/text/strings.h"
#include "expr/functions/families.h"

namespace varve {

const FunctionRegistry& FunctionRegistry::instance() {
  static const FunctionRegistry registry = [] {
    FunctionRegistry filled;
    register_all_functions(filled);
    return filled;
  }();
  return registry;
}

void FunctionRegistry::add(ScalarFunction function) {
  function.family = family_;
  const ScalarFunction& added = functions_.emplace_back(std::move(function));
  const auto index = [&](const std::string& name) {
    if (!by_name_.emplace(name, &added).second) {
      throw Error(ErrorCode::LOGICAL_ERROR, "The function {} is registered twice.", name);
    }
    if (added.ignores_case) by_lower_name_.emplace(to_lower(name), &added);
  };
  index(added.name);
  for (const std::string& alias : added.aliases) index(alias);
}

const ScalarFunction* FunctionRegistry::find(std::string_view name) const {
  if (const auto exact = by_name_.find(name); exact != by_name_.end()) return exact->second;
  const auto folded = by_lower_name_.find(to_lower(name));
  return folded == by_lower_name_.end() ? nullptr : folded->second;
}

const ScalarFunction& FunctionRegistry::get(std::string_view name) const {
  if (const ScalarFunction* function = find(name)) return *function;
  std::vector<std::string> names;
  for (const ScalarFunction& function : functions_) {
    names.push_back(function.name);
    names.insert(names.end(), function.aliases.begin(), function.aliases.end());
  }
  throw Error(ErrorCode::UNKNOWN_FUNCTION, "There is no function named {}.{} system.functions lists them all.",
              backquote(name), did_you_mean(name, names));
}

}  // namespace varve
