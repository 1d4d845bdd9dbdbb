#include "shards/sharding_key.h"

#include <algorithm>

#include "expr/binder.h"
#include "sql/printer.h"

namespace varve::shards {
namespace {

// A negative key wraps around in this type.
Type slot_type(const Type& key) { return key.width() <= sizeof(uint32_t) ? TypeId::uint32 : TypeId::uint64; }

// For each shard, the slot after its last.
std::vector<uint64_t> slot_ends(const Cluster& cluster) {
  std::vector<uint64_t> ends;
  ends.reserve(cluster.shards.size());
  for (const Shard& shard : cluster.shards) ends.push_back((ends.empty() ? 0 : ends.back()) + shard.weight);
  return ends;
}

}  // namespace

ExpressionPtr bind_sharding_key(const ast::ExpressionPtr& key, const Columns& columns, const FunctionContext& context) {
  ExpressionPtr bound = bind_to_columns(key, columns, context);
  const Type& type = bound->type();
  if (type.is_integer() && type.width() <= sizeof(uint64_t) && !type.is_nullable()) return bound;
  throw Error(ErrorCode::TYPE_MISMATCH,
              "The sharding key {} has the type {}, but it must be an integer of up to 64 bits that is not Nullable. "
              "Hash it, as cityHash64(...) does.",
              to_sql(*key), type.name());
}

std::vector<uint32_t> shards_of(const Vector& keys, const Cluster& cluster) {
  const std::vector<uint64_t> ends = slot_ends(cluster);
  const Vector numbers = cast(cast(keys, slot_type(keys.type())), TypeId::uint64).flatten();
  std::vector<uint32_t> positions;
  positions.reserve(numbers.size());
  for (const uint64_t number : numbers.values<uint64_t>()) {
    positions.push_back(std::ranges::upper_bound(ends, number % ends.back()) - ends.begin());
  }
  return positions;
}

ExpressionPtr belongs_elsewhere(const ExpressionPtr& key, const Cluster& cluster, const Shard& shard) {
  const std::vector<uint64_t> ends = slot_ends(cluster);
  const uint64_t end = ends[shard.number - 1];
  const ExpressionPtr slot = make_call("modulo", {make_cast(key, slot_type(key->type())), make_literal(ends.back())});
  return make_call("or", {make_call("less", {slot, make_literal(end - shard.weight)}),
                          make_call("greaterOrEquals", {slot, make_literal(end)})});
}

}  // namespace varve::shards
