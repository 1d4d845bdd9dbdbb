// expr/registry.h: every scalar function, by name.
//
// The registry is filled once, by the families of expr/functions/families.h, and is then immutable and thread-safe.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "expr/function.h"

namespace varve {

// Both documentation and a test. The result is written as toString() would write it, and NULL as NULL.
struct FunctionExample {
  std::string call;
  std::string result;
};

struct ScalarFunction {
  std::string name;
  std::vector<std::string> aliases;
  bool ignores_case = false;  // In the name and in the aliases.
  std::string summary;
  FunctionExample example;
  Bind bind;
  Nulls nulls = Nulls::propagate;
  Volatility volatility = Volatility::none;
  bool keeps_low_cardinality = true;  // f(a LowCardinality column, constants...) is LowCardinality.
  bool takes_lambda = false;          // As its first argument, applied to the arrays after it.
  std::string family;                 // Set by the registry.
};

class FunctionRegistry {
 public:
  static const FunctionRegistry& instance();

  void begin_family(std::string title) { family_ = std::move(title); }
  void add(ScalarFunction function);

  const ScalarFunction* find(std::string_view name) const;
  const ScalarFunction& get(std::string_view name) const;  // Throws UNKNOWN_FUNCTION, with a suggestion.
  const std::deque<ScalarFunction>& functions() const { return functions_; }

 private:
  std::string family_;
  std::deque<ScalarFunction> functions_;
  std::unordered_map<std::string_view, const ScalarFunction*> by_name_;
  std::unordered_map<std::string, const ScalarFunction*> by_lower_name_;
};

}  // namespace varve
