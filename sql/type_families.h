// sql/type_families.h: every name that a data type may start with.
#pragma once

#include <string>
#include <vector>

namespace varve {

struct TypeFamily {
  std::string name;
  bool ignores_case = false;
  std::string alias_to;  // Empty for a type's own name.
};

std::vector<TypeFamily> type_families();

}  // namespace varve
