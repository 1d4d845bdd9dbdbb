#include "query/views/materialized_view.h"

#include <algorithm>

#include "core/text/strings.h"
#include "expr/cast.h"
#include "query/table/reserved_names.h"

namespace varve {
namespace {

// `common` gains the WITH items on the way. Null without FROM.
const ast::TableSource* first_table(const ast::Query* query, std::vector<ast::WithItem>& common) {
  while (const auto* operation = query->as<ast::SetOperation>()) query = operation->inputs[0].get();
  const ast::Select& select = *query->as<ast::Select>();
  common.insert(common.end(), select.with.begin(), select.with.end());
  const ast::Source* source = select.from.get();
  while (source && !source->as<ast::TableSource>()) {
    const auto* join = source->as<ast::Join>();
    source = join ? join->left.get() : source->as<ast::ArrayJoin>()->input.get();
  }
  return source ? source->as<ast::TableSource>() : nullptr;
}

// The innermost of that name. It is taken out, since within its own query the name means something else.
ast::QueryPtr take_common_query(const ast::TableName& name, std::vector<ast::WithItem>& common) {
  if (!name.database.empty()) return nullptr;
  const auto found = std::find_if(common.rbegin(), common.rend(),
                                  [&](const ast::WithItem& item) { return item.query && item.name == name.table; });
  return found == common.rend() ? nullptr : std::exchange(found->query, nullptr);
}

bool takes_values(const TableColumn& column) {
  return column.is_ordinary() || column.default_kind == ast::DefaultKind::ephemeral;
}

}  // namespace

ast::TableName MaterializedView::target_name() const {
  return definition->target.value_or(ast::TableName{name.database, inner_table_name(name.table)});
}

std::string MaterializedView::title() const { return "Materialized view " + name.text(); }

std::string MaterializedView::listing_key() const {
  if (!definition->listing.empty()) return definition->listing;
  const size_t hidden = name.table.starts_with(kDetachedPrefix) ? kDetachedPrefix.size() : 0;
  return QualifiedName{name.database, name.table.substr(hidden)}.text();
}

MaterializedView to_materialized_view(const Table& table, const QueryContext& context) {
  const TableStatePtr state = dynamic_cast<const StoredTable&>(table).state(context);
  return {{state->database, state->name}, table.definition(context), state->id};
}

TablePtr target_of(const MaterializedView& view, const QueryContext& context) {
  MaterializedView next = view;
  for (size_t depth = 0; depth < kMaxViewDepth; ++depth) {
    const ast::TableName name = next.target_name();
    TablePtr table = context.find_table(name);
    if (!table) {
      throw Error(ErrorCode::UNKNOWN_TABLE,
                  "The target {} of the view does not exist. Create or attach that table, or drop the view {}.",
                  QualifiedName{name.database, name.table}.text(), next.name.text());
    }
    if (!table->abilities().follows_inserts) return table;
    next = to_materialized_view(*table, context);
  }
  throw Error(ErrorCode::TOO_DEEP_RECURSION, "{} writes to views that write to one another.", view.title());
}

TablePtr storage_of(TablePtr table, const QueryContext& context) {
  return table->abilities().follows_inserts ? target_of(to_materialized_view(*table, context), context)
                                            : std::move(table);
}

TablePtr source_of(const ast::QueryPtr& query, const QueryContext& context) {
  std::vector<ast::WithItem> common;
  ast::QueryPtr current = query;
  for (size_t views = 0; views < kMaxViewDepth;) {
    const ast::TableSource* first = first_table(current.get(), common);
    if (!first) return nullptr;
    if (ast::QueryPtr inside = first->subquery ? first->subquery : take_common_query(first->name, common)) {
      current = std::move(inside);
      continue;
    }
    TablePtr table = context.find_table(first->name);
    for (; table && table->abilities().follows_inserts && views < kMaxViewDepth; ++views) {
      table = context.find_table(to_materialized_view(*table, context).target_name());
    }
    current = table ? table->definition(context)->query : nullptr;
    if (!current) return table;
    common.clear();
    ++views;
  }
  return nullptr;
}

std::vector<MaterializedView> attached_views(const QueryContext& context) {
  std::vector<MaterializedView> views;
  for (const NamedTable& named : context.snapshot->materialized_views()) {
    if (!is_hidden_name(named.name.table)) views.push_back(to_materialized_view(*named.table, context));
  }
  return views;
}

std::vector<MaterializedView> views_of(const Table& source, const QueryContext& context) {
  std::vector<MaterializedView> views = attached_views(context);
  std::erase_if(
      views, [&](const MaterializedView& view) { return source_of(view.definition->query, context).get() != &source; });
  return views;
}

ColumnMatch match_columns(const Columns& result, const TableDefinition& target) {
  if (target.is_followed) {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "A materialized view cannot write to a table that follows MySQL. Give it another target.");
  }
  ColumnMatch match;
  for (size_t position = 0; position < target.columns.size(); ++position) {
    const TableColumn& column = target.columns[position];
    const auto given = std::ranges::find(result, column.name, &Column::name);
    if (given == result.end() || !takes_values(column)) continue;
    try {
      require_castable(given->type, column.type);
    } catch (Error& error) {
      error.add_place("Column " + backquote_if_needed(column.name));
      throw;
    }
    match.in_result.push_back(given - result.begin());
    match.in_target.push_back(position);
  }
  if (match.in_target.empty()) {
    throw Error(ErrorCode::THERE_IS_NO_COLUMN,
                "The target takes none of the view's columns. They are matched by name.");
  }
  return match;
}

}  // namespace varve
