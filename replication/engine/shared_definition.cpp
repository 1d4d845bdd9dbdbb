#include "replication/engine/shared_definition.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "query/table/tables.h"
#include "replication/coordinator/coordinator.h"
#include "sql/printer.h"

namespace varve {
namespace {

using Macros = std::map<std::string, std::string>;

constexpr size_t kOwnArguments = 2;
constexpr const char* kDefaultPath = "/clickhouse/tables/{shard}/{database}/{table}";
constexpr const char* kDefaultName = "{replica}";

bool is_literal(const ast::ExpressionPtr& argument) { return argument->as<ast::Literal>() != nullptr; }

// Replaces each {name} that `macros` has, and leaves the others. What a macro gives is not expanded again.
std::string expand_macros(std::string_view text, const Macros& macros) {
  std::string expanded;
  while (true) {
    const size_t open = text.find('{');
    const size_t close = text.find('}', open);
    if (close == std::string_view::npos) return expanded.append(text);
    const auto macro = macros.find(std::string(text.substr(open + 1, close - open - 1)));
    expanded += macro == macros.end() ? std::string(text.substr(0, close + 1))
                                      : std::string(text.substr(0, open)) + macro->second;
    text.remove_prefix(close + 1);
  }
}

std::string expand_all_macros(std::string_view text, const Macros& macros) {
  std::string expanded = expand_macros(text, macros);
  const size_t open = expanded.find('{');
  if (open == std::string::npos) return expanded;
  const size_t close = expanded.find('}', open);
  if (close == std::string::npos) {
    throw Error(ErrorCode::SYNTAX_ERROR, "The engine's argument {} has a '{{' without a '}}'.", quote_string(text));
  }
  if (expanded.substr(open).starts_with("{uuid}")) {
    throw Error(
        ErrorCode::BAD_ARGUMENTS,
        "The engine's argument {} uses {{uuid}}, which all replicas must agree on. Create the table ON CLUSTER, "
        "or write the same UUID '...' after its name on each server.",
        quote_string(text));
  }
  throw Error(ErrorCode::NO_ELEMENTS_IN_CONFIG,
              "The engine's argument {} uses the macro {}, which this server does not have. Add it to `macros` in the "
              "configuration, or write its value.",
              quote_string(text), quote_string(expanded.substr(open + 1, close - open - 1)));
}

void require_own_arguments(ast::Engine& engine) {
  ast::Expressions& arguments = engine.arguments;
  const auto literals_end = std::find_if_not(arguments.begin(), arguments.end(), is_literal);
  if (literals_end == arguments.begin()) {
    arguments.insert(arguments.begin(), {ast::make_literal(kDefaultPath), ast::make_literal(kDefaultName)});
    return;
  }
  const auto is_string = [](const ast::ExpressionPtr& text) {
    return text->as<ast::Literal>()->value.is<std::string>();
  };
  if (literals_end - arguments.begin() == kOwnArguments && std::all_of(arguments.begin(), literals_end, is_string))
    return;
  throw Error(ErrorCode::BAD_ARGUMENTS,
              "{0} starts with two strings, the table's path in ZooKeeper and the replica's name, as in "
              "{0}('/clickhouse/tables/{{shard}}/events', '{{replica}}').",
              engine.name);
}

void require_usable(const ReplicaAddress& address) {
  const auto is_under = [&](std::string_view folder) { return (address.root + '/').starts_with(folder); };
  if (address.root == "/" || is_under("/varve/nodes/") || is_under("/clickhouse/task_queue/") ||
      is_under("/zookeeper/")) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The path {} is reserved. Choose another for the table.", address.root);
  }
  if (address.name.empty() || address.name.find('/') != std::string::npos) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The replica's name {} must not be empty or hold a '/'.",
                quote_string(address.name));
  }
  normalize_znode_path('/' + address.name);
}

// What decides a table's rows and their order. A key in parentheses is the same key.
std::string describe_engine(ast::Engine engine) {
  engine.settings = {};
  for (ast::ExpressionPtr* key : {&engine.partition_by, &engine.primary_key, &engine.order_by}) {
    const ast::Function* tuple = *key ? (*key)->as_call("tuple") : nullptr;
    if (tuple == nullptr) continue;
    *key = tuple->arguments.size() == 1 ? ast::ExpressionPtr(tuple->arguments[0])
                                        : ast::make_call("tuple", tuple->arguments);
  }
  if (engine.primary_key && engine.order_by && to_sql(*engine.primary_key) == to_sql(*engine.order_by)) {
    engine.primary_key = nullptr;
  }
  return to_sql(engine);
}

std::string describe_columns(const TableDefinition& definition) {
  std::vector<std::string> columns;
  for (ast::ColumnDefinition& column : to_create(definition, {}).columns) {
    column.comment.reset();
    columns.push_back(to_sql(column));
  }
  return join(columns, ", ");
}

std::string describe_indexes(const TableDefinition& definition) {
  std::vector<std::string> indexes;
  indexes.reserve(definition.indexes.size());
  for (const ast::IndexDefinition& index : definition.indexes) {
    indexes.push_back(fmt::format("INDEX {} {} TYPE {}", index.name, to_sql(*index.expression), to_sql(*index.type)));
  }
  return join(indexes, ", ");
}

}  // namespace

void fix_table_macros(ast::Engine& engine, const QualifiedName& table, const std::string& uuid) {
  require_own_arguments(engine);
  Macros names{{"database", escape_znode_name(table.database)}, {"table", escape_znode_name(table.table)}};
  if (!uuid.empty()) names["uuid"] = uuid;
  for (size_t i = 0; i < kOwnArguments; ++i) {
    ast::ExpressionPtr& argument = engine.arguments[i];
    argument = ast::make_literal(expand_macros(argument->as<ast::Literal>()->value.string(), names));
  }
}

ReplicaAddress resolve_replica_address(TableDefinition& definition, const QualifiedName& table, const Macros& macros) {
  fix_table_macros(definition.engine, table);
  const auto resolve = [&](const ast::ExpressionPtr& argument) {
    return expand_all_macros(argument->as<ast::Literal>()->value.string(), macros);
  };
  const ast::Expressions& arguments = definition.engine.arguments;
  ReplicaAddress address{normalize_znode_path(resolve(arguments[0])), resolve(arguments[1])};
  require_usable(address);
  return address;
}

std::string to_shared_text(TableDefinition definition) {
  ast::Expressions& arguments = definition.engine.arguments;
  arguments.erase(arguments.begin(), std::find_if_not(arguments.begin(), arguments.end(), is_literal));
  return definition_to_text(definition);
}

TableDefinition to_local_definition(std::string_view shared_text, const TableDefinition& local) {
  TableDefinition definition = definition_from_text(shared_text);
  const auto own = local.engine.arguments.begin();
  definition.engine.arguments.insert(definition.engine.arguments.begin(), own, own + kOwnArguments);
  return definition;
}

void require_same_table(std::string_view own_shared_text, std::string_view existing_text, std::string_view root) {
  const TableDefinition own = definition_from_text(own_shared_text);
  const TableDefinition existing = definition_from_text(existing_text);
  const auto require_same = [&](ErrorCode code, const std::string& in_statement, const std::string& in_zookeeper) {
    if (in_statement == in_zookeeper) return;
    throw Error(code,
                "The table at {} in ZooKeeper has ({}), but this statement has ({}). A replica must have the same "
                "definition as the others; a different table needs a path of its own.",
                root, in_zookeeper, in_statement);
  };
  require_same(ErrorCode::METADATA_MISMATCH, describe_engine(own.engine), describe_engine(existing.engine));
  require_same(ErrorCode::INCOMPATIBLE_COLUMNS, describe_columns(own), describe_columns(existing));
  require_same(ErrorCode::METADATA_MISMATCH, describe_indexes(own), describe_indexes(existing));
}

}  // namespace varve
