#include "query/access/table_access.h"

#include <algorithm>

#include "core/text/strings.h"
#include "query/access/rights.h"
#include "query/operators/shapes/transform.h"
#include "query/table/chunk_table.h"
#include "query/table/reserved_names.h"
#include "query/views/materialized_view.h"

namespace varve {
namespace {

constexpr std::string_view kPublicSystemTables[] = {
    "asynchronous_metrics",
    "clusters",
    "data_type_families",
    "events",
    "formats",
    "functions",
    "keywords",
    "macros",
    "metrics",
    "numbers",
    "one",
    "numbers_mt",
    "table_engines",
    "settings",
    "table_functions",
    "zeros_mt",
    "zeros",
};

constexpr std::string_view kPublicTableFunctions[] = {
    "format", "generate_series", "generateSeries", "numbers", "numbers_mt", "values", "view", "zeros", "zeros_mt",
};

// They read other tables, with the user's rights.
constexpr std::string_view kForwardingTableFunctions[] = {"cluster", "clusterAllReplicas", "merge"};

// What the column holds that decides who sees a row.
enum class Owner { database, database_or_session, user };

struct RowRule {
  std::string_view table;
  Owner owner = Owner::database;
  const char* column = "database";
};

constexpr RowRule kRowRules[] = {
    {"columns", Owner::database_or_session},
    {"data_skipping_indices"},
    {"databases", Owner::database, "name"},
    {"detached_parts"},
    {"dropped_tables"},
    {"followed_tables"},
    {"merges"},
    {"mutations"},
    {"parts"},
    {"processes", Owner::user, "user"},
    {"projections"},
    {"query_log", Owner::user, "user"},
    {"replicas"},
    {"replication_queue"},
    {"tables", Owner::database_or_session},
};

const RowRule* find_row_rule(std::string_view table) {
  const RowRule* rule = std::ranges::find(kRowRules, table, &RowRule::table);
  return rule == std::end(kRowRules) ? nullptr : rule;
}

bool lists(std::span<const std::string_view> functions, std::string_view name) {
  return std::ranges::any_of(functions, [&](std::string_view listed) { return equals_ignoring_case(listed, name); });
}

// The request brought it, or the session made it.
bool is_own_table(const QueryContext& context, const ast::TableName& name) {
  return context.is_temporary(name) || (name.database.empty() && context.external_tables.contains(name.table));
}

void require_name(const QueryContext& context, Right right, const ast::TableName& name) {
  const std::string& database = context.database_of(name);
  require_right(context, right, database);
  const bool is_closed =
      database == kSystemDatabase && !is_public_system_table(name.table) && !find_row_rule(name.table);
  if (is_closed || name.table.starts_with(kTemporaryPrefix)) {
    require_server_admin(context, "the table " + QualifiedName{database, name.table}.text());
  }
}

bool may_see(const QueryContext& context, Owner owner, const std::string& value) {
  if (owner == Owner::user) return value == context.rights->user();
  return value.empty() ? owner == Owner::database_or_session : has_right(context, Right::read, value);
}

Chunk visible_rows(const Chunk& chunk, size_t owner_column, Owner owner, const QueryContext& context) {
  std::vector<uint32_t> rows;
  for (uint32_t row = 0; row < chunk.rows; ++row) {
    if (may_see(context, owner, chunk.columns[owner_column].value(row).string())) rows.push_back(row);
  }
  return chunk.take(rows);
}

// Hides rows before the query's own filter runs, since an error in that could quote them.
class VisiblePart final : public Table {
 public:
  VisiblePart(TablePtr whole, const RowRule& rule) : whole_(std::move(whole)), rule_(rule) {}

  DefinitionPtr definition(const QueryContext& context) const override { return whole_->definition(context); }
  void before_read(QueryContext& context) override { whole_->before_read(context); }

  SourcePtr scan(const TableScan& request, const QueryContext& context) const override {
    TableScan unfiltered{.columns = request.columns};
    const size_t owner_column =
        std::ranges::find(request.columns, rule_.column, &WantedColumn::name) - request.columns.begin();
    if (owner_column == request.columns.size()) unfiltered.columns.push_back({.name = rule_.column});
    unfiltered.output_columns = unfiltered.columns.size();

    const DefinitionPtr table = definition(context);
    Columns columns;
    for (const WantedColumn& wanted : unfiltered.columns) {
      columns.push_back({wanted.name, table->column(wanted.name).type});
    }
    const auto hide = [owner_column, owner = rule_.owner, &context](const Chunk& chunk) {
      return visible_rows(chunk, owner_column, owner, context);
    };
    return apply_scan(make_transform(whole_->scan(unfiltered, context), [hide] { return ChunkFunction(hide); }),
                      columns, request);
  }

 private:
  const TablePtr whole_;
  const RowRule& rule_;
};

}  // namespace

void require_readable(const QueryContext& context, const ast::TableName& name) {
  if (!is_server_admin(context) && !is_own_table(context, name)) require_name(context, Right::read, name);
}

void require_table(const QueryContext& context, Right right, const ast::TableName& name) {
  if (is_server_admin(context)) return;
  ast::TableName next = name;
  for (size_t depth = 0; depth <= kMaxViewDepth; ++depth) {  // A longer chain is refused where it is used.
    require_name(context, right, next);
    const TablePtr table = context.snapshot->find({context.database_of(next), next.table});
    if (!table || !table->abilities().follows_inserts) return;
    next = to_materialized_view(*table, context).target_name();
  }
}

TablePtr visible_part(TablePtr table, const ast::TableName& name, const QueryContext& context) {
  if (is_server_admin(context) || context.database_of(name) != kSystemDatabase || is_own_table(context, name)) {
    return table;
  }
  const RowRule* rule = find_row_rule(name.table);
  return rule ? std::make_shared<VisiblePart>(std::move(table), *rule) : std::move(table);
}

void require_table_function(const QueryContext& context, std::string_view name) {
  if (is_public_table_function(name) || lists(kForwardingTableFunctions, name)) return;
  require_server_admin(context, fmt::format("the table function {}", name));
}

bool is_public_system_table(std::string_view name) { return std::ranges::count(kPublicSystemTables, name) > 0; }

bool is_public_table_function(std::string_view name) { return lists(kPublicTableFunctions, name); }

}  // namespace varve
