#include "shards/write/router.h"

#include <xxhash.h>

#include <algorithm>
#include <numeric>

#include "core/vector/binary.h"
#include "expr/evaluator.h"
#include "query/insert/identity.h"
#include "query/insert/row_completer.h"
#include "query/table/definition/column_rules.h"
#include "shards/sharding_key.h"

namespace varve::shards {
namespace {

uint64_t draw(std::string_view bytes, uint64_t seed) { return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed); }

// The first row counts as it does in the statement's identity, which some changes of a column's type keep.
uint64_t seed_of(const ForwardedInsert& insert, const InputChunk& first, const Execution& execution) {
  if (insert.identity && !insert.identity->token.empty()) return draw(insert.identity->token, 0);
  RowsIdentity identity(columns_at(*insert.definition, insert.supplied));
  const InputChunk row{.chunk = first.chunk.slice(0, 1)};
  identity.add({&row, 1}, execution);
  return draw(identity.finish(), 0);
}

// Whether a column that `key` reads is left to a default such as now(), directly or through other defaults.
bool reads_varying_default(const ast::ExpressionPtr& key, const ForwardedInsert& insert,
                           const FunctionContext& functions) {
  const std::vector<TableColumn>& columns = insert.definition->columns;
  const Columns all = insert.definition->all_columns();
  std::set<std::string> read = names_used(key);
  const std::vector<size_t> order = order_by_dependency(columns);
  for (auto position = order.rbegin(); position != order.rend(); ++position) {
    const TableColumn& column = columns[*position];
    if (!read.contains(column.name) || std::ranges::count(insert.supplied, *position) > 0) continue;
    if (bind_default(column, all, functions)->volatility() != Volatility::none) return true;
    read.merge(names_used(column.default_value));
  }
  return false;
}

}  // namespace

Router::Router(const ast::ExpressionPtr& key, const Cluster& cluster, const ForwardedInsert& insert,
               const InputChunk& first, const QueryContext& context)
    : cluster_(cluster), is_select_(insert.is_select) {
  if (cluster.shards.size() == 1) return;
  const Columns stored = insert.definition->stored_columns();
  key_ = bind_sharding_key(key, stored, context.functions);
  const ExpressionPtr drawing = substitute(key_, [&](const ExpressionPtr& node) -> ExpressionPtr {
    if (!node->is_call("rand") && !node->is_call("rand64")) return nullptr;
    return make_cast(make_column(stored.size(), TypeId::uint64), node->type());
  });
  is_repeatable_ = drawing->volatility() == Volatility::none && !reads_varying_default(key, insert, context.functions);
  has_draws_ = insert.identity && !(*drawing == *key_);
  if (!has_draws_) return;
  key_ = drawing;
  seed_ = seed_of(insert, first, context.execution);
}

std::vector<uint32_t> Router::route(const Chunk& supplied, const Chunk& stored, uint64_t first_row) const {
  if (!key_) return std::vector<uint32_t>(stored.rows);
  Chunk arguments = stored;
  if (has_draws_) arguments.columns.push_back(draws(supplied, first_row));
  std::vector<ColumnId> layout(arguments.columns.size());
  std::iota(layout.begin(), layout.end(), 0);
  return shards_of(Evaluator({key_}, layout).evaluate(arguments).columns[0], cluster_);
}

Vector Router::draws(const Chunk& supplied, uint64_t first_row) const {
  std::vector<Vector> values;
  if (is_select_) std::ranges::transform(supplied.columns, std::back_inserter(values), &Vector::flatten);
  Vector draws = Vector::allocate(TypeId::uint64, supplied.rows);
  std::string bytes;
  ByteWriter out(bytes);
  for (size_t row = 0; row < supplied.rows; ++row) {
    bytes.clear();
    if (!is_select_) out.fixed<uint64_t>(first_row + row);
    for (const Vector& column : values) write_binary(column, row, out);
    draws.mutable_values<uint64_t>()[row] = draw(bytes, seed_);
  }
  return draws;
}

}  // namespace varve::shards
