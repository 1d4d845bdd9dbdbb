#include "expr/recipe.h"

namespace varve {
namespace {

struct KernelWithRecipe {
  Vector operator()(const Batch& batch) const { return kernel(batch); }

  Kernel kernel;
  CallRecipe recipe;
};

}  // namespace

Kernel with_recipe(Kernel kernel, CallRecipe recipe) { return KernelWithRecipe{std::move(kernel), std::move(recipe)}; }

const CallRecipe* recipe_of(const Expression& call) {
  const auto* kernel = call.function().kernel.target<KernelWithRecipe>();
  return kernel ? &kernel->recipe : nullptr;
}

}  // namespace varve
