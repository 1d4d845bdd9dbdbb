// GROUP BY x, x - 1 groups by x alone, and computes x - 1 once for each group.
#include <unordered_map>
#include <utility>

#include "query/plan/rules/rules.h"

namespace varve::plan {
namespace {

using KeyColumns = std::unordered_map<ExpressionPtr, ExpressionPtr, SameExpression, SameExpression>;

KeyColumns index_keys(const Definitions& keys) {
  KeyColumns index;
  for (const auto& [column, value] : keys) index.emplace(value, column);
  return index;
}

// `value` as a function of the keys that are strictly inside it, or null if it reads anything else.
ExpressionPtr derive(const ExpressionPtr& value, const KeyColumns& keys) {
  if (!value->is_call() || !value->is_deterministic()) return nullptr;
  bool complete = true;
  ExpressionPtr derived = substitute(value, [&](const ExpressionPtr& part) -> ExpressionPtr {
    if (part == value || part->is_constant()) return nullptr;
    if (const auto key = keys.find(part); key != keys.end()) return key->second;
    if (part->is_column()) complete = false;
    return nullptr;
  });
  return complete ? derived : nullptr;
}

}  // namespace

void drop_dependent_keys(NodePtr& node) {
  Aggregate* aggregate = node->as<Aggregate>();
  if (!aggregate || aggregate->keys.size() < 2) return;

  const KeyColumns all_keys = index_keys(aggregate->keys);
  Definitions kept;
  Definitions dropped;
  for (const Definition& key : aggregate->keys) (derive(key.value, all_keys) ? dropped : kept).push_back(key);
  if (kept.empty() || dropped.empty()) return;

  const KeyColumns kept_keys = index_keys(kept);
  for (Definition& key : dropped) key.value = derive(key.value, kept_keys);
  aggregate->keys = std::move(kept);
  add_step(node, Compute{std::move(dropped)});
}

}  // namespace varve::plan
