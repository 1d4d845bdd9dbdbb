#include "shards/read/cluster_function.h"

#include <algorithm>

#include "expr/registry.h"
#include "query/files/secrets.h"
#include "query/operators/shapes/compose.h"
#include "shards/engine_arguments.h"
#include "shards/read/cluster_table.h"
#include "shards/read/failover.h"
#include "shards/read/wire/expression_codec.h"
#include "shards/service.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve::shards {
namespace {

using Arguments = std::span<const ast::ExpressionPtr>;

// Nothing if the argument is only the database, as a name without a dot is when another argument follows.
std::optional<ast::TableName> as_whole_name(const ast::ExpressionPtr& argument, bool is_last,
                                            const QueryContext& context) {
  const auto* identifier = argument->as<ast::Identifier>();
  if (identifier && identifier->parts.size() == 2) return ast::TableName{identifier->parts[0], identifier->parts[1]};
  const std::string name = name_in_argument(argument, "The table", context.functions);
  const size_t dot = identifier ? std::string::npos : name.find('.');
  if (dot != std::string::npos) return ast::TableName{name.substr(0, dot), name.substr(dot + 1)};
  return is_last ? std::optional(ast::TableName{"", name}) : std::nullopt;
}

// Takes its one or two arguments from the front of `rest`.
ast::TableName take_table_name(Arguments& rest, const QueryContext& context) {
  if (rest.empty()) return {"system", "one"};
  std::optional<ast::TableName> name = as_whole_name(rest[0], rest.size() == 1, context);
  const size_t taken = name ? 1 : 2;
  if (!name) {
    name = {name_in_argument(rest[0], "The database", context.functions),
            name_in_argument(rest[1], "The table", context.functions)};
  }
  if (name->table.empty()) throw Error(ErrorCode::BAD_ARGUMENTS, "The name of the table is empty.");
  rest = rest.subspan(taken);
  return {context.database_of(*name), name->table};
}

// Any other call, such as currentDatabase(), is a constant.
bool is_table_function(const ast::Expression& argument) {
  const auto* call = argument.as<ast::Function>();
  return call && (call->name == "format" || !FunctionRegistry::instance().find(call->name));
}

ClusterTarget parse_target(const ast::Function& call, ShardsOf shards, Service& service, const QueryContext& context) {
  Arguments rest = call.arguments;
  const std::string name = rest.empty() ? "default" : name_in_argument(rest[0], "The cluster", context.functions);
  rest = rest.subspan(rest.empty() ? 0 : 1);
  ClusterTarget target{.cluster = service.cluster(name)};
  if (shards == ShardsOf::each_node) target.cluster = target.cluster.with_each_node_as_shard();

  if (!rest.empty() && is_table_function(*rest[0])) {
    target.source = to_sql(*rest[0]);
    rest = rest.subspan(1);
  } else {
    target.table = take_table_name(rest, context);
    target.source = to_sql(target.table);
  }
  if (rest.size() > 1) {
    throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                "Write {0}(cluster, db.table[, sharding_key]), or {0}(cluster, db, table[, sharding_key]).", call.name);
  }
  if (!rest.empty()) target.sharding_key = rest[0];
  target.name = hide_secrets(fmt::format("{}({}, {})", call.name, target.cluster.name, target.source));
  return target;
}

DefinitionPtr to_definition(const std::vector<Chunk>& answer) {
  auto definition = std::make_shared<TableDefinition>();
  definition->engine.name = kDistributedEngine;
  for (const Chunk& chunk : answer) {
    for (size_t row = 0; row < chunk.rows; ++row) {
      const auto text = [&](size_t column) { return chunk.columns[column].values<StringRef>()[row].view(); };
      ByteReader type(text(1));
      definition->columns.push_back({.id = definition->next_column_id++,
                                     .name = std::string(text(0)),
                                     .type = read_type(type),
                                     .default_kind = ast::DefaultKind{chunk.columns[2].values<uint8_t>()[row]},
                                     .default_value = text(3).empty() ? nullptr : parse_expression(text(3))});
    }
  }
  return definition;
}

// This node's own shard is asked first, since that takes no call.
DefinitionPtr fetch_definition(const ClusterTarget& target, Service& service, const QueryContext& context) {
  RemoteStatement statement = RemoteStatement::through(target.name, context);
  statement.sql = "DESCRIBE " + target.source;
  statement.only_asks = true;
  const Request request{.kind = Request::Kind::columns, .select = "SELECT * FROM " + target.source};
  auto strict = std::make_shared<QueryContext>(context);
  strict->settings.skip_unavailable_shards = false;

  std::vector<Shard> shards = target.cluster.shards;
  std::ranges::stable_partition(shards,
                                [&](const Shard& shard) { return shard.has_replica(service.nodes().own_name()); });
  for (size_t i = 0;; ++i) {
    try {
      const SourcePtr rows =
          gather({{target.errand(shards[i], request, statement)}, columns_answer_types(), true}, service, strict);
      return to_definition(read_all(*rows, context.execution));
    } catch (const Error& error) {
      const bool is_unavailable = is_fault_of_replica(error) || error.code() == ErrorCode::ALL_CONNECTION_TRIES_FAILED;
      if (!is_unavailable || i + 1 == shards.size()) throw;
    }
  }
}

}  // namespace

TablePtr call_cluster_function(const ast::Function& call, ShardsOf shards, Service& service,
                               const QueryContext& context) {
  ClusterTarget target = parse_target(call, shards, service, context);
  DefinitionPtr definition = fetch_definition(target, service, context);
  return std::make_shared<ClusterTable>(service, std::move(target), std::move(definition));
}

}  // namespace varve::shards
