#include "expr/functions/families.h"

namespace varve {

void register_all_functions(FunctionRegistry& registry) {
  registry.begin_family("Dates and times");

  registry.begin_family("Strings");

  registry.begin_family("Searching in strings");
}

}  // namespace varve
