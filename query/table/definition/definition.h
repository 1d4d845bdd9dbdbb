// query/table/definition/definition.h: what a table is, apart from its name and its rows.
//
// Invariants: every column has a type, and an id that the table never uses again; every default binds, and none depends
// on itself. The keys and the engine's arguments are the engine's to check.
//
// Immutable once shared. All of these functions are pure, so replicas that share a text agree on its meaning.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/types/type.h"
#include "expr/context.h"
#include "sql/ast/definition.h"

namespace varve {

struct TableColumn {
  uint32_t id = 0;
  std::string name;
  Type type;
  ast::DefaultKind default_kind = ast::DefaultKind::none;
  ast::ExpressionPtr default_value;  // Over the table's columns. It still needs a cast to `type`.
  std::string comment;
  ast::Expressions codecs;
  ast::ExpressionPtr ttl;  // May be null. When a row's value goes back to the default.

  // What an added column holds in older rows, as ADD COLUMN fixed it. With neither, the type's default.
  std::optional<Value> absent_value;
  ast::ExpressionPtr absent_expression;  // Over stored columns.

  // An ALIAS is computed by the query that names it, and an EPHEMERAL column exists only inside an INSERT.
  bool is_stored() const {
    return default_kind != ast::DefaultKind::alias && default_kind != ast::DefaultKind::ephemeral;
  }
  // Part of SELECT *, and of an INSERT that lists no columns.
  bool is_ordinary() const { return is_stored() && default_kind != ast::DefaultKind::materialized; }
};

inline constexpr std::string_view kMaterializedViewEngine = "MaterializedView";

// Of a followed table.
inline constexpr std::string_view kSignColumn = "_sign";
inline constexpr std::string_view kVersionColumn = "_version";

// A materialized view without which no replica may commit an INSERT.
struct ListedView {
  std::string listing;  // The same on every replica, whatever the view is renamed to.
  std::string name;     // With its database, as it was created.
};

struct TableDefinition {
  std::vector<TableColumn> columns;
  std::vector<ast::IndexDefinition> indexes;
  ast::Engine engine;   // Named "View" for a view.
  ast::QueryPtr query;  // Of a view, which the planner reads in its place. Else null.
  std::string comment;
  std::vector<ast::ConstraintDefinition> constraints;

  std::optional<ast::TableName> target;  // The TO of a materialized view.
  std::string listing;                   // Of a materialized view that its source lists. Else empty.
  std::vector<ListedView> listed_views;  // Of a replicated table.

  // A database engine writes its rows, and statements cannot. It is a ReplacingMergeTree(_version) in which a row with
  // _sign = -1 is a deletion, and queries see it combined and without those.
  bool is_followed = false;

  uint64_t version = 0;         // Each ALTER adds one.
  uint64_t layout_version = 0;  // Rows that were stored under an earlier version than this have to be converted.
  uint32_t next_column_id = 0;
  std::string time_zone;  // In which the keys read a DateTime that names no zone.

  bool is_materialized_view() const { return engine.name == kMaterializedViewEngine; }
  bool is_parameterized_view() const { return query && columns.empty(); }
  const TableColumn* find_column(std::string_view name) const;
  const TableColumn& column(std::string_view name) const;  // Throws NO_SUCH_COLUMN_IN_TABLE, with a suggestion.
  Columns all_columns() const;
  Columns stored_columns() const;
};
using DefinitionPtr = std::shared_ptr<const TableDefinition>;

// Checks a CREATE and refuses by name what is not implemented. The caller has already filled in the columns that
// AS SELECT or AS table stand for, and the databases in a view's query. A missing engine is MergeTree.
TableDefinition define_table(const ast::CreateTable& create, const FunctionContext& context);

// Sets what only a view has.
void define_view(const ast::CreateTable& create, TableDefinition& definition);

// For tables that no CREATE made, such as system tables.
DefinitionPtr define_fixed_table(std::string engine, const Columns& columns, std::string comment = {});

// The definition after all `commands`, one version higher. Throws if any of them cannot be applied.
TableDefinition alter_definition(TableDefinition definition, std::span<const ast::AlterCommand> commands,
                                 const FunctionContext& context);

// For SHOW CREATE, and CREATE ... AS table.
ast::CreateTable to_create(const TableDefinition& definition, ast::TableName name);

// The readable, versioned form that the catalog and the coordinator keep. It has no database or table name.
std::string definition_to_text(const TableDefinition& definition);
TableDefinition definition_from_text(std::string_view text);

}  // namespace varve
