// SELECT, FROM and the set operations.
#include "core/text/strings.h"
#include "sql/print/writer.h"

namespace varve::sql {
namespace {

// One item stays on the keyword's line; several get a line each.
template <typename Items, typename Write>
void write_items(Writer& out, const Items& items, Write write) {
  if (items.size() == 1) return write(out << " ", items[0]);
  out.indented([&] { out.list(items, [&](Writer&, const auto& item) { write(out.line(), item); }, ","); });
}

void write_clause(Writer& out, std::string_view keyword, const ast::ExpressionPtr& expression) {
  if (expression) write_item(out.line() << keyword << " ", expression);
}

void write_column_aliases(Writer& out, const std::vector<std::string>& names) {
  if (names.empty()) return;
  (out << " (").list(names, write_name);
  out << ")";
}

void write_in_brackets(Writer& out, const ast::Expressions& items) {
  (out << "(").list(items, write_item);
  out << ")";
}

void write_with_item(Writer& out, const ast::WithItem& item) {
  if (item.expression) return write_item(out, item.expression);
  write_name(out, item.name);
  write_column_aliases(out, item.column_aliases);
  write_subquery((out << " AS").line(), *item.query);
}

// A subquery begins on a line of its own.
void write_joined_table(Writer& out, const ast::TableSource& table) {
  write_table_source(table.subquery ? out.line() : out << " ", table);
}

void write_join(Writer& out, const ast::Join& join) {
  if (join.kind == ast::JoinKind::comma) {
    out << ",";
  } else {
    out.line() << (join.global ? "GLOBAL " : "") << (join.natural ? "NATURAL " : "");
    if (join.strictness != ast::JoinStrictness::unspecified)
      out << phrase_of(kJoinStrictnesses, join.strictness) << " ";
    out << phrase_of(kJoinKinds, join.kind) << (join.kind == ast::JoinKind::full ? " OUTER JOIN" : " JOIN");
  }
  write_joined_table(out, *join.right->as<ast::TableSource>());
  if (join.on) write_item(out << " ON ", join.on);
  if (!join.using_columns.empty()) write_in_brackets(out << " USING ", join.using_columns);
}

void write_source(Writer& out, const ast::Source& source) {
  if (const auto* table = source.as<ast::TableSource>()) write_joined_table(out, *table);
  if (const auto* join = source.as<ast::Join>()) {
    write_source(out, *join->left);
    write_join(out, *join);
  }
  if (const auto* join = source.as<ast::ArrayJoin>()) {
    write_source(out, *join->input);
    write_items(out.line() << (join->left ? "LEFT ARRAY JOIN" : "ARRAY JOIN"), join->arrays, write_item);
  }
}

void write_grouping(Writer& out, const ast::Select& select) {
  if (select.grouping == ast::Grouping::all) out.line() << "GROUP BY ALL";
  if (!select.group_by.empty()) write_items(out.line() << "GROUP BY", select.group_by, write_item);
  if (select.grouping == ast::Grouping::sets) {
    (out.line() << "GROUP BY GROUPING SETS (").list(select.grouping_sets, write_in_brackets);
    out << ")";
  }
  out.indented([&] {
    if (select.grouping == ast::Grouping::rollup || select.grouping == ast::Grouping::cube) {
      out.line() << phrase_of(kGroupings, select.grouping);
    }
    if (select.with_totals) out.line() << "WITH TOTALS";
  });
}

void write_ordering(Writer& out, const ast::Select& select) {
  if (select.order_by.empty()) return;
  out.line() << "ORDER BY";
  if (select.order_by_all) {
    out << (select.order_by[0].descending ? " ALL DESC" : " ALL");
    if (const auto first = select.order_by[0].nulls_first) out << (*first ? " NULLS FIRST" : " NULLS LAST");
  } else {
    write_items(out, select.order_by, write_order_item);
  }
  if (!select.interpolate) return;
  out.line() << "INTERPOLATE";
  if (select.interpolate->empty()) return;
  (out << " (").list(*select.interpolate, [](Writer& out, const ast::ExpressionPtr& item) {
    write_expression(out << backquote_if_needed(item->alias) << " AS ", ast::with_alias(item, ""));
  });
  out << ")";
}

void write_limit(Writer& out, const ast::ExpressionPtr& count, const ast::ExpressionPtr& offset) {
  out.line() << "LIMIT ";
  if (offset) {
    write_item(out, offset);
    out << ", ";
  }
  write_item(out, count);
}

void write_limits(Writer& out, const ast::Select& select) {
  if (select.limit_by_count) {
    write_limit(out, select.limit_by_count, select.limit_by_offset);
    write_items(out << (select.limit_by.empty() ? " BY ALL" : " BY"), select.limit_by, write_item);
  }
  select.limit ? write_limit(out, select.limit, select.offset) : write_clause(out, "OFFSET", select.offset);
  if (select.with_ties) out << " WITH TIES";
}

void write_select(Writer& out, const ast::Select& select) {
  if (!select.with.empty()) {
    write_items(out << (select.recursive ? "WITH RECURSIVE" : "WITH"), select.with, write_with_item);
    out.line();
  }
  write_items(out << (select.distinct ? "SELECT DISTINCT" : "SELECT"), select.columns, write_item);
  if (select.from) write_source(out.line() << "FROM", *select.from);
  write_clause(out, "PREWHERE", select.prewhere);
  write_clause(out, "WHERE", select.where);
  write_grouping(out, select);
  write_clause(out, "HAVING", select.having);
  if (!select.windows.empty()) {
    write_items(out.line() << "WINDOW", select.windows, [](Writer& out, const ast::NamedWindow& named) {
      write_window(out << backquote_if_needed(named.name) << " AS ", *named.window);
    });
  }
  write_clause(out, "QUALIFY", select.qualify);
  write_ordering(out, select);
  write_limits(out, select);
  if (!select.settings.empty()) write_settings(out.line() << "SETTINGS ", select.settings);
}

void write_set_operation(Writer& out, const ast::SetOperation& operation) {
  for (const ast::QueryPtr& input : operation.inputs) {
    if (&input != operation.inputs.data()) {
      out.line() << phrase_of(kSetOperations, operation.kind);
      if (operation.mode != ast::SetOperation::Mode::unspecified) out << " " << phrase_of(kSetModes, operation.mode);
      out.line();
    }
    input->as<ast::Select>() ? write_query(out, *input) : write_subquery(out, *input);
  }
}

}  // namespace

void write_query(Writer& out, const ast::Query& query) {
  if (const auto* select = query.as<ast::Select>()) return write_select(out, *select);
  write_set_operation(out, *query.as<ast::SetOperation>());
}

void write_subquery(Writer& out, const ast::Query& query) {
  out.block([&] { write_query(out, query); });
}

void write_table_name(Writer& out, const ast::TableName& name) {
  if (!name.database.empty()) write_name(out, name.database);
  if (!name.database.empty() && !name.table.empty()) out << ".";
  if (!name.table.empty()) write_name(out, name.table);
}

void write_table_source(Writer& out, const ast::TableSource& source) {
  if (source.subquery) write_subquery(out, *source.subquery);
  if (source.function) write_expression(out, source.function);
  write_table_name(out, source.name);
  if (!source.alias.empty()) write_name(out << " AS ", source.alias);
  write_column_aliases(out, source.column_aliases);
  if (source.final) out.line() << "FINAL";
  if (source.sample) write_expression(out.line() << "SAMPLE ", source.sample);
  if (source.sample_offset) write_expression(out << " OFFSET ", source.sample_offset);
}

void write_settings(Writer& out, const ast::Settings& settings) {
  out.list(settings, [](Writer& out, const ast::Setting& setting) {
    out << backquote_if_needed(setting.name) << " = "
        << (setting.value.is_null() ? "DEFAULT" : literal_text({setting.value}));
  });
}

}  // namespace varve::sql
