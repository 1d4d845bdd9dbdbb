#include "query/engines/engines.h"

#include "query/engines/memory_table.h"
#include "query/engines/merge_tree.h"
#include "query/engines/merge_tree_schema.h"

namespace varve {
namespace {

class NullTable final : public StoredTable {
 public:
  using StoredTable::StoredTable;

  SourcePtr scan(const TableScan& /*request*/, const QueryContext& /*context*/) const override {
    return make_chunk_source({});
  }
  void before_write(const QueryContext& /*context*/) override {}
  void stage(std::vector<Chunk> /*chunks*/, StagedRows& /*staged*/, const QueryContext& /*context*/) override {}
  void truncate(const QueryContext& /*context*/) override {}
};

// Only a definition: INSERT runs its query, and all else goes to its target.
class MaterializedViewTable final : public StoredTable {
 public:
  using StoredTable::StoredTable;

  TableAbilities abilities() const override { return {.follows_inserts = true}; }
};

void require_bare_engine(const ast::Engine& engine) {
  if (!engine.arguments.empty()) {
    throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "The engine {} takes no arguments.", engine.name);
  }
  if (engine.partition_by || engine.primary_key || engine.order_by || engine.sample_by) {
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "The engine {} takes no PARTITION BY, PRIMARY KEY, ORDER BY or SAMPLE BY. MergeTree does.",
                engine.name);
  }
  if (!engine.settings.empty()) {
    throw Error(ErrorCode::UNKNOWN_SETTING, "The setting {} is not implemented for the engine {}.",
                engine.settings[0].name, engine.name);
  }
}

// A view is only its definition: the planner reads the query in its place.
std::shared_ptr<StoredTable> open_view(const TableToOpen& table) {
  if (!table.definition.query) {
    throw Error(ErrorCode::INCORRECT_QUERY,
                "Make a view with CREATE VIEW or CREATE MATERIALIZED VIEW, not ENGINE = {}.",
                table.definition.engine.name);
  }
  if (table.definition.is_materialized_view()) return std::make_shared<MaterializedViewTable>(table.catalog, table.id);
  return std::make_shared<StoredTable>(table.catalog, table.id);
}

}  // namespace

void register_local_engines(EngineRegistry& registry, const EngineResources& resources) {
  const auto open_merge_tree =
      [resources, threads = std::make_shared<MergeThreads>(resources.merge_threads)](const TableToOpen& table) {
        return std::make_shared<MergeTree>(table, resources, *threads);
      };
  for (const MergeTreeKind& kind : merge_tree_kinds()) {
    registry.add({std::string(kind.name), std::string(kind.summary), open_merge_tree});
  }

  const auto add_bare = [&](std::string name, std::string summary, const auto& open) {
    registry.add({std::move(name), std::move(summary), [open](const TableToOpen& table) {
                    require_bare_engine(table.definition.engine);
                    return open(table);
                  }});
  };
  for (const char* name : {"Log", "TinyLog", "StripeLog"}) {
    add_bare(name, "A MergeTree with no keys, which keeps rows in the order of their commits.", open_merge_tree);
  }
  add_bare("Memory", "Keeps rows in memory until the server stops.",
           [memory = resources.memory](const TableToOpen& table) { return open_memory_table(table, memory); });
  add_bare("Null", "Takes rows and keeps none.",
           [](const TableToOpen& table) { return std::make_shared<NullTable>(table.catalog, table.id); });
  add_bare("View", "A saved query.", open_view);
  add_bare(std::string(kMaterializedViewEngine), "A query that runs over each INSERT, and stores what it gives.",
           open_view);
}

}  // namespace varve
