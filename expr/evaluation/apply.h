// expr/evaluation/apply.h: runs a call's kernel, and gives it the simple input that function.h promises.
#pragma once

#include <vector>

#include "expr/expression.h"

namespace varve {

// `arguments` have any form. The result has the type of `call`.
Vector apply_function(const Expression& call, std::vector<Vector> arguments, size_t rows);

}  // namespace varve
