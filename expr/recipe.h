// expr/recipe.h: how a call was bound, so that another process can bind it again.
//
// A call's own arguments do not tell: binding converts them, and plus over two UInt16 that were UInt8 is another
// function than plus over two UInt16. The recipe travels with the kernel, and so outlasts with_arguments().
#pragma once

#include <string>

#include "expr/function.h"

namespace varve {

// make_call() of these gives the same function. For in and notIn, the one argument is make_in()'s `nulls_match`.
struct CallRecipe {
  std::string function;
  Expressions arguments;
};

Kernel with_recipe(Kernel kernel, CallRecipe recipe);

// Null for a cast, which its name and its type describe.
const CallRecipe* recipe_of(const Expression& call);

}  // namespace varve
