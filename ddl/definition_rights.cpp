#include "ddl/definition_rights.h"

#include <algorithm>
#include <set>

#include "core/text/strings.h"
#include "ddl/create_table.h"
#include "ddl/qualify.h"
#include "query/access/rights.h"
#include "query/access/table_access.h"
#include "query/views/materialized_view.h"
#include "replication/coordinator/coordinator.h"
#include "replication/engine/shared_definition.h"
#include "shards/engine_arguments.h"

namespace varve {
namespace {

// Besides the MergeTree family. No name at all is MergeTree.
constexpr std::string_view kSelfContainedEngines[] = {"", "Log", "Memory", "Null", "StripeLog", "TinyLog"};

// Follows views and Distributed tables to all that they read or write, as far as this node knows them.
class Reach {
 public:
  explicit Reach(const QueryContext& context) : context_(context) {}

  void add(const ast::TableName& name, Right right) {
    const QualifiedName qualified = qualify(name, context_);
    if (seen_.emplace(qualified, right).second) pending_.emplace_back(qualified, right);
  }

  // merge() and the like choose their tables anew each time, so nothing can be checked beforehand.
  void add(const ast::QueryPtr& query) {
    const QuerySources sources = sources_of(query, context_);
    for (const ast::TableName& name : sources.tables) add(name, Right::read);
    for (const std::string& function : sources.functions) {
      if (!is_public_table_function(function)) require_server_admin(context_, fmt::format("a view of {}()", function));
    }
  }

  void require() {
    while (!pending_.empty()) {
      const auto [name, right] = std::move(pending_.back());
      pending_.pop_back();
      require_one(name, right);
    }
  }

 private:
  void require_one(const QualifiedName& name, Right right) {
    require_table(context_, right, {name.database, name.table});
    if (name.database == kSystemDatabase && !is_public_system_table(name.table)) {
      require_server_admin(context_, "a view of " + name.text());
    }
    const TablePtr table = context_.snapshot->find(name);
    if (!table) return;
    if (table->abilities().follows_inserts) return add(to_materialized_view(*table, context_).target_name(), right);
    const DefinitionPtr definition = table->definition(context_);
    if (definition->query) add(definition->query);
    if (definition->engine.name == shards::kDistributedEngine) {
      add(shards::EngineArguments::parse(definition->engine).table, right);
    }
  }

  const QueryContext& context_;
  std::set<std::pair<QualifiedName, Right>> seen_;
  std::vector<std::pair<QualifiedName, Right>> pending_;
};

void require_reach(const ast::TableName& name, Right right, const QueryContext& context) {
  Reach reach(context);
  reach.add(name, right);
  reach.require();
}

// With another table's path, the new table would be a replica of it.
void require_own_path(const ast::CreateTable& create, const QualifiedName& name, const QueryContext& context) {
  ast::Engine engine = create.engine;
  fix_table_macros(engine, name);
  const std::string& path = engine.arguments[0]->as<ast::Literal>()->value.string();
  const std::string folder = fmt::format("/clickhouse/tables/{{shard}}/{}/", escape_znode_name(name.database));
  const bool has_new_uuid = path == "/clickhouse/tables/{uuid}/{shard}" && create.uuid.empty();
  if (has_new_uuid || (path.starts_with(folder) && path.size() > folder.size())) return;
  require_server_admin(context, "a replicated table whose path is not under " + quote_string(folder));
}

}  // namespace

void require_may_define(const ast::CreateTable& create, const QualifiedName& name, const QueryContext& context) {
  if (is_server_admin(context)) return;
  if (create.kind != ast::CreateTable::Kind::table) require_may_save(create.as_select, context);
  if (create.to) require_reach(*create.to, Right::write, context);

  const ast::Engine& engine = create.engine;
  if (engine.name == shards::kDistributedEngine) {
    ast::Engine spelled = engine;
    shards::spell_out_names(spelled, context.functions);
    require_reach(shards::EngineArguments::parse(spelled).table, Right::write, context);
  } else if (is_replicated(engine)) {
    require_own_path(create, name, context);
  } else if (!engine.name.ends_with("MergeTree") && std::ranges::count(kSelfContainedEngines, engine.name) == 0) {
    require_server_admin(context, "the engine " + engine.name);
  }
}

void require_may_save(const ast::QueryPtr& query, const QueryContext& context) {
  if (is_server_admin(context)) return;
  Reach reach(context);
  reach.add(query);
  reach.require();
}

void require_may_rename(const QualifiedName& name, const QueryContext& context) {
  const TablePtr table = is_server_admin(context) ? nullptr : context.snapshot->find(name);
  if (!table) return;
  const DefinitionPtr definition = table->definition(context);
  if (definition->query) require_may_save(definition->query, context);
  if (definition->target || definition->engine.name == shards::kDistributedEngine) {
    require_reach({name.database, name.table}, Right::write, context);
  }
}

}  // namespace varve
