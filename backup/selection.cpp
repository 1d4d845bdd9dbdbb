#include "backup/selection.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "ddl/create_table.h"
#include "ddl/qualify.h"
#include "query/engines/merge_tree_schema.h"
#include "query/engines/partition_clause.h"
#include "query/insert/identity.h"
#include "query/table/reserved_names.h"
#include "replication/coordinator/coordinator.h"
#include "shards/engine_arguments.h"

namespace varve::backup {
namespace {

using Element = ast::Backup::Element;

[[noreturn]] void fail_twice(std::string_view name) {
  throw Error(ErrorCode::BAD_ARGUMENTS, "The statement uses the name {} twice, in different ways.", name);
}

bool has_table(const Inventory& inventory, const QualifiedName& name) {
  const auto database = inventory.find(name.database);
  return database != inventory.end() && database->second.contains(name.table);
}

std::string string_in(const ast::ExpressionPtr& argument) { return argument->as<ast::Literal>()->value.string(); }

// It is beside the old path, has the same macros, and is the same on every replica.
void give_own_path(ast::Engine& engine, const QualifiedName& name) {
  std::string path = string_in(engine.arguments.at(0));
  while (path.ends_with('/')) path.pop_back();
  engine.arguments[0] = ast::make_literal(
      fmt::format("{}_as_{}.{}", path, escape_znode_name(name.database), escape_znode_name(name.table)));
}

void rename_references(TableDefinition& definition, const TableRenamer& rename, const QueryContext& context) {
  if (definition.query) definition.query = rename_tables_in(definition.query, rename, context);
  if (definition.target) {
    const QualifiedName target = rename({definition.target->database, definition.target->table});
    definition.target = {target.database, target.table};
  }
  if (definition.engine.name == shards::kDistributedEngine) {
    ast::Expressions& arguments = definition.engine.arguments;
    const QualifiedName local = rename({string_in(arguments.at(1)), string_in(arguments.at(2))});
    arguments[1] = ast::make_literal(local.database);
    arguments[2] = ast::make_literal(local.table);
  }
}

// A view under a new name gets a new listing, or its DROP would end that of the original.
void adapt_listings(Definitions& definitions, const Selection& selection) {
  std::map<std::string, ListedView> views;  // By what answers for each in its source's list.
  for (auto& [name, view] : definitions) {
    if (!view.is_materialized_view()) continue;
    const std::string key = view.listing.empty() ? name.text() : view.listing;
    const QualifiedName new_name = selection.new_name(name);
    const std::string listing = new_name == name ? view.listing : identity_of_text(key + new_name.text());
    if (!view.listing.empty()) view.listing = listing;
    views[key] = {listing, new_name.text()};
  }
  for (auto& [name, source] : definitions) {
    for (const ListedView& listed : std::exchange(source.listed_views, {})) {
      const auto view = views.contains(listed.listing) ? views.find(listed.listing) : views.find(listed.name);
      if (view == views.end()) continue;
      source.listed_views.push_back(view->second.listing.empty() ? listed : view->second);
    }
  }
}

}  // namespace

Selection::Selection(std::span<const Element> elements, const Inventory& inventory, const OnMissing& on_missing) {
  for (const Element& element : elements) {
    const QualifiedName name{element.name.database, element.name.table};
    if (element.kind == Element::Kind::table) {
      if (!has_table(inventory, name) || name.table.starts_with(kInnerPrefix)) on_missing(name);
      add_table(name, {{element.new_name.database, element.new_name.table}, element.partitions}, inventory);
    } else if (element.kind == Element::Kind::database) {
      if (!inventory.contains(name.database)) on_missing(name);
      add_database(name.database, element.new_name.database, element, inventory);
    } else {
      for (const auto& [database, tables] : inventory) {
        const bool is_left_out = std::ranges::count(element.except_databases, database) > 0;
        if (!is_left_out) add_database(database, database, element, inventory);
      }
    }
  }
}

void Selection::add_database(const std::string& name, const std::string& new_name, const Element& element,
                             const Inventory& inventory) {
  if (databases_.try_emplace(name, new_name).first->second != new_name) fail_twice(backquote_if_needed(name));
  for (const std::string& table : inventory.at(name)) {
    const auto is_it = [&](const ast::TableName& other) { return other.database == name && other.table == table; };
    if (table.starts_with(kInnerPrefix) || std::ranges::any_of(element.except_tables, is_it)) continue;
    add_table({name, table}, {{new_name, table}}, inventory);
  }
}

void Selection::add_table(const QualifiedName& name, Choice choice, const Inventory& inventory) {
  if (const QualifiedName inner{name.database, inner_table_name(name.table)}; has_table(inventory, inner)) {
    const QualifiedName new_inner{choice.new_name.database, inner_table_name(choice.new_name.table)};
    add_table(inner, {new_inner, std::exchange(choice.partitions, {})}, inventory);
  }
  const auto [chosen, is_new] = tables_.try_emplace(name, choice);
  if (is_new && !new_names_.insert(choice.new_name).second) fail_twice(choice.new_name.text());
  const bool are_whole = choice.partitions.empty() && chosen->second.partitions.empty();
  if (!is_new && !(are_whole && chosen->second.new_name == choice.new_name)) fail_twice(name.text());
}

QualifiedName Selection::new_name(const QualifiedName& name) const {
  if (const auto table = tables_.find(name); table != tables_.end()) return table->second.new_name;
  const auto database = databases_.find(name.database);
  return {database == databases_.end() ? name.database : database->second, name.table};
}

void Selection::adapt(Definitions& definitions, const QueryContext& context) const {
  const TableRenamer rename = [this](const QualifiedName& name) { return new_name(name); };
  for (auto& [name, definition] : definitions) {
    rename_references(definition, rename, context);
    if (is_replicated(definition.engine) && new_name(name) != name) give_own_path(definition.engine, new_name(name));
  }
  adapt_listings(definitions, *this);
}

std::optional<std::set<std::string>> chosen_partitions(const Selection::Choice& choice,
                                                       const TableDefinition& definition, const QueryContext& context) {
  if (choice.partitions.empty()) return std::nullopt;
  if (!definition.engine.name.ends_with("MergeTree")) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "Table {} has no partitions: its engine is {}.", choice.new_name.text(),
                definition.engine.name);
  }
  const TableSchemaPtr schema = bind_merge_tree(definition, TableId());
  std::set<std::string> ids;
  for (const ast::Partition& clause : choice.partitions) {
    ids.insert(partition_id_of(clause, *schema, context.functions).value());
  }
  return ids;
}

}  // namespace varve::backup
