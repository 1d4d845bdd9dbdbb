#include "query/engines/partition_clause.h"

#include "core/error.h"
#include "expr/binder.h"
#include "expr/cast.h"
#include "query/engines/merge_tree_schema.h"
#include "storage/part/partition.h"

namespace varve {

std::optional<std::string> partition_id_of(const ast::Partition& partition, const TableSchema& schema,
                                           const FunctionContext& functions) {
  using Kind = ast::Partition::Kind;
  if (partition.kind == Kind::all) return std::nullopt;
  if (partition.kind == Kind::part) throw Error(ErrorCode::BAD_ARGUMENTS, "Name a PARTITION here, not a PART.");
  if (partition.kind == Kind::id) {
    const ExpressionPtr id = evaluate_constant(partition.value, functions);
    return cast_value(id->value(), id->type(), TypeId::string).string();
  }

  const ast::Expressions written = key_elements(partition.value);
  if (written.size() != schema.partition_key.size()) {
    throw Error(ErrorCode::INVALID_PARTITION_VALUE, "PARTITION has {} values, but the partition key has {}.",
                written.size(), schema.partition_key.size());
  }
  std::vector<Value> key;
  for (size_t i = 0; i < written.size(); ++i) {
    const ExpressionPtr value = evaluate_constant(written[i], functions);
    key.push_back(cast_value(value->value(), value->type(), schema.partition_key[i]->type(), CastMode::checked));
  }
  return make_partition(schema, key).id;
}

}  // namespace varve
