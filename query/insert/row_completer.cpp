#include "query/insert/row_completer.h"

#include <algorithm>

#include "core/text/strings.h"
#include "expr/evaluator.h"
#include "query/table/definition/column_rules.h"
#include "query/table/definition/nested.h"
#include "sql/printer.h"
#include "storage/overlay/row_edit.h"

namespace varve {
namespace {

size_t insertable_position(const TableDefinition& definition, const std::string& name) {
  const TableColumn& column = definition.column(name);
  if (column.default_kind == ast::DefaultKind::materialized) {
    throw Error(ErrorCode::ILLEGAL_COLUMN, "Column {} is MATERIALIZED, so it takes no values. Leave it out.",
                backquote_if_needed(name));
  }
  if (column.default_kind == ast::DefaultKind::alias) {
    throw Error(ErrorCode::NO_SUCH_COLUMN_IN_TABLE, "Column {} is an ALIAS, so it takes no values. Leave it out.",
                backquote_if_needed(name));
  }
  return &column - definition.columns.data();
}

[[noreturn]] void refuse_in_column_list(const ast::Expression& item) {
  throw Error(ErrorCode::NOT_IMPLEMENTED, "{} is not implemented among the columns of an INSERT. List their names.",
              to_sql(item));
}

std::vector<size_t> ordinary_positions(const TableDefinition& definition) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < definition.columns.size(); ++i) {
    if (definition.columns[i].is_ordinary()) positions.push_back(i);
  }
  return positions;
}

// A name, * or * EXCEPT (names).
std::vector<size_t> expand(const TableDefinition& definition, const ast::Expression& item) {
  if (const auto* name = item.as<ast::Identifier>()) return {insertable_position(definition, name->full_name())};
  const auto* asterisk = item.as<ast::Asterisk>();
  if (!asterisk || asterisk->pattern || !asterisk->columns.empty()) refuse_in_column_list(item);
  std::vector<size_t> positions = ordinary_positions(definition);
  for (const ast::ColumnTransformer& transformer : asterisk->transformers) {
    for (const ast::ExpressionPtr& argument : transformer.arguments) {
      const auto* name = argument->as<ast::Identifier>();
      if (!name || transformer.kind != ast::ColumnTransformer::Kind::except) refuse_in_column_list(item);
      std::erase(positions, insertable_position(definition, name->full_name()));
    }
  }
  return positions;
}

std::vector<uint32_t> omitted_rows(const InputChunk& input, size_t position, const Type& target) {
  std::vector<uint32_t> rows;
  const Vector& values = input.chunk.columns[position];
  const auto* mask = input.omitted.empty() ? nullptr : input.omitted[position].as<const uint8_t>();
  const bool loses_nulls = values.type().is_nullable() && !target.is_nullable();
  if (!mask && !loses_nulls) return rows;
  for (uint32_t row = 0; row < values.size(); ++row) {
    if (mask ? mask[row] != 0 : values.is_null(row)) rows.push_back(row);
  }
  return rows;
}

// A Nested column that is left out gets arrays of the same size as one of its group that is supplied.
std::vector<TableColumn> with_nested_defaults(std::vector<TableColumn> columns, const std::vector<size_t>& supplied) {
  const auto is_supplied = [&](size_t position) { return std::ranges::count(supplied, position) > 0; };
  for (const std::vector<size_t>& group : nested_groups(columns)) {
    const auto model = std::ranges::find_if(group, is_supplied);
    if (model == group.end()) continue;
    for (const size_t position : group) {
      TableColumn& column = columns[position];
      if (!is_supplied(position) && !column.default_value)
        column.default_value = nested_default(column, columns[*model]);
    }
  }
  return columns;
}

}  // namespace

std::vector<size_t> resolve_insert_columns(const TableDefinition& definition, const ast::Expressions& listed) {
  if (listed.empty()) return ordinary_positions(definition);
  std::vector<size_t> positions;
  std::vector<bool> is_listed(definition.columns.size());
  for (const ast::ExpressionPtr& item : listed) {
    for (const size_t position : expand(definition, *item)) {
      if (is_listed[position]) {
        throw Error(ErrorCode::DUPLICATE_COLUMN, "The INSERT lists column {} twice.",
                    backquote_if_needed(definition.columns[position].name));
      }
      is_listed[position] = true;
      positions.push_back(position);
    }
  }
  if (positions.empty()) throw Error(ErrorCode::EMPTY_LIST_OF_COLUMNS_PASSED, "The INSERT lists no columns.");
  return positions;
}

Columns columns_at(const TableDefinition& definition, const std::vector<size_t>& positions) {
  Columns columns;
  for (const size_t position : positions) {
    columns.push_back({definition.columns[position].name, definition.columns[position].type});
  }
  return columns;
}

RowCompleter::RowCompleter(DefinitionPtr definition, std::vector<size_t> supplied, const FunctionContext& context)
    : definition_(std::move(definition)), supplied_(std::move(supplied)), checks_(*definition_, context) {
  const std::vector<TableColumn> columns = with_nested_defaults(definition_->columns, supplied_);
  const Columns all = definition_->all_columns();
  std::vector<std::optional<size_t>> supplied_at(columns.size());
  for (size_t i = 0; i < supplied_.size(); ++i) supplied_at[supplied_[i]] = i;

  // From readers to what they read, so that an ALIAS is computed only if a stored column needs it.
  std::vector<bool> is_read(columns.size());
  for (const ColumnId input : checks_.inputs()) is_read[input] = true;
  const std::vector<size_t> order = order_by_dependency(columns);
  for (auto position = order.rbegin(); position != order.rend(); ++position) {
    const TableColumn& column = columns[*position];
    if (!column.is_stored() && !is_read[*position]) continue;
    if (supplied_at[*position] && !column.default_value) continue;
    const ExpressionPtr value = bind_default(column, all, context);
    defaults_.push_back({*position, value, columns_used(value), supplied_at[*position]});
    for (const ColumnId input : defaults_.back().inputs) is_read[input] = true;
  }
  std::ranges::reverse(defaults_);
}

Chunk RowCompleter::complete(const InputChunk& input, uint64_t first_row) const {
  const std::vector<TableColumn>& columns = definition_->columns;
  Chunk all{std::vector<Vector>(columns.size()), input.chunk.rows};
  for (size_t i = 0; i < supplied_.size(); ++i) {
    all.columns[supplied_[i]] = convert(input.chunk.columns[i], supplied_[i], first_row);
  }
  for (const Default& rule : defaults_) {
    try {
      apply(rule, input, all);
    } catch (Error& error) {
      error.add_place("The default of column " + backquote_if_needed(columns[rule.column].name));
      throw;
    }
  }
  checks_.check(all, first_row);

  Chunk stored{.rows = all.rows};
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].is_stored()) stored.columns.push_back(std::move(all.columns[i]));
  }
  return stored;
}

Vector RowCompleter::convert(const Vector& values, size_t column, uint64_t first_row) const {
  const TableColumn& target = definition_->columns[column];
  if (values.type() == target.type) return values;
  try {
    return cast(values, target.type, CastMode::checked);
  } catch (CastError& error) {
    error.add_place(fmt::format("Row {}, column {}", first_row + error.row() + 1, backquote_if_needed(target.name)));
    throw;
  }
}

void RowCompleter::apply(const Default& rule, const InputChunk& input, Chunk& all) const {
  Vector& values = all.columns[rule.column];
  std::vector<uint32_t> rows;
  if (rule.supplied_at) {
    rows = omitted_rows(input, *rule.supplied_at, values.type());
    if (rows.empty()) return;
  }
  Chunk arguments{.rows = all.rows};
  for (const ColumnId id : rule.inputs) arguments.columns.push_back(all.columns[id]);

  // Only for the rows that need it: the default might fail on the others.
  Evaluator evaluator({rule.value}, rule.inputs);
  if (rows.empty() || rows.size() == all.rows) {
    values = evaluator.evaluate(arguments).columns[0];
  } else {
    values = replace_rows(values, rows, evaluator.evaluate(arguments.take(rows)).columns[0]);
  }
}

}  // namespace varve
