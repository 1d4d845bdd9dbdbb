// expr/functions/families.h: the families of scalar functions, one source file each.
//
// A new family is declared here and listed in families.cpp.
#pragma once

#include "expr/registry.h"

namespace varve {

void register_all_functions(FunctionRegistry& registry);

}  // namespace varve
