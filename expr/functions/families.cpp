#include "expr/functions/families.h"

namespace varve {

void register_all_functions(FunctionRegistry& registry) {
  registry.begin_family("Comparison and logic");
  register_comparisons(registry);
  register_logic(registry);
  register_membership(registry);

  registry.begin_family("Conditions and NULL");
  register_conditionals(registry);
  register_nulls(registry);

  registry.begin_family("Conversion");
  register_conversions(registry);

  registry.begin_family("Arithmetic");
  register_arithmetic(registry);
  register_division(registry);

  registry.begin_family("Rounding");
  register_rounding(registry);

  registry.begin_family("Tuples");
  register_tuples(registry);

  registry.begin_family("The server and the statement");
  register_server_functions(registry);

  registry.begin_family("Dates and times");

  registry.begin_family("Strings");

  registry.begin_family("Searching in strings");
}

}  // namespace varve
