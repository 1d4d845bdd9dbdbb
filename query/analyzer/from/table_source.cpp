#include "query/analyzer/from/table_source.h"

#include <algorithm>
#include <utility>

#include "core/text/strings.h"
#include "core/vector/builder.h"
#include "expr/binder.h"
#include "expr/evaluator.h"
#include "query/access/table_access.h"
#include "query/analyzer/clauses/pipeline.h"
#include "query/analyzer/from/common_table.h"
#include "query/analyzer/from/merged_tables.h"
#include "query/analyzer/from/parameterized_view.h"
#include "query/analyzer/from/sample.h"
#include "query/analyzer/from/table_functions.h"
#include "query/analyzer/names/node_facts.h"
#include "query/plan/columns.h"
#include "query/views/materialized_view.h"

namespace varve::analyzer {
namespace {

// Binds the expressions of a table's definition, which know nothing of the query's aliases.
class DefinitionBinder final : public Binder {
 public:
  DefinitionBinder(const TableDefinition& definition, const plan::Scan& scan)
      : Binder(scan.context->functions), definition_(definition), scan_(scan) {}

  ExpressionPtr bind_column(const TableColumn& column) {
    ExpressionPtr& value = values_[column.name];
    if (value) return value;
    for (const plan::ScannedColumn& scanned : scan_.columns) {
      if (scanned.name == column.name) value = scanned.column;
    }
    if (!value) value = make_cast(bind(column.default_value), column.type);
    return value;
  }

 private:
  ExpressionPtr bind_identifier(const ast::Identifier& identifier) override {
    const std::span<const std::string> parts = identifier.parts;
    for (size_t count = parts.size(); count > 0; --count) {
      const TableColumn* column = definition_.find_column(join(parts.first(count), "."));
      if (auto found = column ? bind_members(bind_column(*column), parts.subspan(count)) : nullptr) return found;
    }
    return Binder::bind_identifier(identifier);
  }

  const TableDefinition& definition_;
  const plan::Scan& scan_;
  std::map<std::string, ExpressionPtr> values_;
};

void refuse_table_clauses(const ast::TableSource& source, const ast::ExpressionPtr& prewhere, std::string_view kind) {
  if (source.final)
    throw Error(ErrorCode::ILLEGAL_FINAL, "FINAL cannot be used on {}. Put it after a table's name.", kind);
  if (source.sample) throw Error(ErrorCode::SAMPLING_NOT_SUPPORTED, "SAMPLE cannot be used on {}.", kind);
  if (prewhere) throw Error(ErrorCode::ILLEGAL_PREWHERE, "PREWHERE cannot be used on {}. Use WHERE.", kind);
}

Input from_relation(Relation relation) {
  Input input{std::move(relation.plan)};
  for (NamedValue& column : relation.columns) {
    const bool is_redefined = relation.redefined.contains(input.columns.size());
    input.columns.push_back(
        {.name = std::move(column.name), .value = std::move(column.value), .is_redefined = is_redefined});
  }
  return input;
}

// Renames the columns that an asterisk gives.
void rename_columns(Input& input, const std::vector<std::string>& names) {
  if (names.empty()) return;
  require_name_for_each(std::ranges::count(input.columns, true, &SourceColumn::in_asterisk), names);
  auto name = names.begin();
  for (SourceColumn& column : input.columns) {
    if (column.in_asterisk) column.name = *name++;
    column.is_redefined = false;
  }
}

// A column of the same name hides it.
void add_virtual_constant(Input& input, const std::string& name, const Type& type, const Value& value) {
  if (std::ranges::count(input.columns, name, &SourceColumn::name) > 0) return;
  input.columns.push_back({.name = name, .value = make_constant(type, value), .in_asterisk = false});
}

Input read_saved_query(const ast::Query& query, Scope& scope) {
  Surroundings surroundings = scope.for_subquery();
  surroundings.outer = nullptr;
  return from_relation(analyze_query(query, surroundings));
}

// A view keeps the columns that it was created with, whatever has become of its tables.
Input read_view(const TableDefinition& view, const std::string& name, Scope& scope) {
  if (view.is_parameterized_view()) {
    throw Error(ErrorCode::UNKNOWN_QUERY_PARAMETER, "The view {0} has parameters. Write {0}(name = value, ...).",
                backquote_if_needed(name));
  }
  Input input = read_saved_query(*view.query, scope);
  const SourceColumns given = SourceColumns({{}}, std::exchange(input.columns, {}));
  for (const TableColumn& column : view.columns) {
    const std::vector<SourceColumns::Match> matches = given.find({&column.name, 1});
    if (matches.empty()) {
      throw Error(ErrorCode::THERE_IS_NO_COLUMN,
                  "The query of the view {} does not give its column {}. Create the view again.", backquote(name),
                  backquote(column.name));
    }
    input.columns.push_back({column.name, make_cast(matches[0].column->value, column.type)});
  }
  materialize_columns(input, scope);
  return input;
}

bool names_column(const ast::TableSource& source, std::string_view column, const Scope& scope) {
  return scope.names_column(source.name.table, column) || scope.names_column(source.alias, column);
}

// A followed table is, unless the query asks for the versions of its rows.
bool is_read_final(const Table& table, const TableDefinition& definition, const ast::TableSource& source,
                   const Scope& scope) {
  const bool is_implied = definition.is_followed && !names_column(source, kVersionColumn, scope);
  return table.abilities().final && (source.final || scope.context().settings.final || is_implied);
}

bool open_if_sharded(plan::Scan& scan, const ast::TableSource& source, Scope& scope) {
  const auto* sharded = dynamic_cast<const ShardedTable*>(scan.table.get());
  if (!sharded) return false;
  ShardedClauses clauses{.says_final = source.final};
  if (source.sample) clauses.sample = bind_sample_ratios(source, scope);
  scope.first_table_shards = sharded->open(clauses, *scan.context);
  scan.table = scope.first_table_shards;
  return true;
}

Input read_table(plan::Scan scan, const TableDefinition& definition, const ast::TableSource& source, Scope& scope) {
  if (source.final && !scan.table->abilities().final) {
    throw Error(ErrorCode::ILLEGAL_FINAL, "{} has the engine {}, which does not combine rows. Remove FINAL.",
                backquote(scan.name), definition.engine.name);
  }
  scan.final = is_read_final(*scan.table, definition, source, scope);
  const bool is_sharded = open_if_sharded(scan, source, scope);

  Input input;
  const auto add_scanned = [&](const std::string& name, const Type& type, bool in_asterisk) {
    scan.columns.push_back({scope.analysis().columns.make(type, name), name});
    input.columns.push_back({.name = name, .value = scan.columns.back().column, .in_asterisk = in_asterisk});
  };
  for (const TableColumn& column : definition.columns) {
    if (column.is_stored()) add_scanned(column.name, column.type, column.is_ordinary());
  }
  for (const auto& [name, type] : scan.table->virtual_columns()) {
    if (!definition.find_column(name)) add_scanned(name, type, false);
  }
  if (is_sharded) {
    for (const auto& [name, type] : node_facts(scan.context->functions)) add_scanned(name, type, false);
  }

  DefinitionBinder binder(definition, scan);
  plan::Compute aliases;
  for (const TableColumn& column : definition.columns) {
    if (column.default_kind != ast::DefaultKind::alias) continue;
    aliases.definitions.push_back(
        {scope.analysis().columns.make(column.type, column.name), binder.bind_column(column)});
    input.columns.push_back({.name = column.name, .value = aliases.definitions.back().column, .in_asterisk = false});
  }
  const ast::ExpressionPtr& sample_by = definition.engine.sample_by;
  const Sample sample = source.sample && !is_sharded
                            ? bind_sample(source, sample_by ? binder.bind(sample_by) : nullptr, scan, scope)
                            : Sample();
  if (sample_by) add_virtual_constant(input, "_sample_factor", TypeId::float64, sample.factor);

  const bool hides_deleted = definition.is_followed && !names_column(source, kSignColumn, scope);
  const ExpressionPtr is_live =
      hides_deleted ? binder.bind(ast::make_call(
                          "greater", {ast::make_identifier(std::string(kSignColumn)), ast::make_literal(0U)}))
                    : nullptr;

  input.plan = plan::make_node(std::move(scan));
  if (is_live) plan::add_step(input.plan, plan::Filter{is_live});
  if (sample.condition) plan::add_step(input.plan, plan::Filter{sample.condition});
  if (!aliases.definitions.empty()) plan::add_step(input.plan, std::move(aliases));
  return input;
}

// Such a condition gives the same rows before and after FINAL combines them.
bool is_key_condition(const ExpressionPtr& condition, const TableDefinition& definition, const Input& input) {
  const ast::ExpressionPtr& order =
      definition.engine.order_by ? definition.engine.order_by : definition.engine.primary_key;
  const ast::Function* tuple = order ? order->as_call("tuple") : nullptr;
  plan::ColumnSet keys;
  for (const ast::ExpressionPtr& key : tuple ? tuple->arguments : ast::Expressions{order}) {
    const auto* identifier = key ? key->as<ast::Identifier>() : nullptr;
    for (const SourceColumn& column : input.columns) {
      if (identifier && column.name == identifier->full_name()) keys.insert(column.value->column_id());
    }
  }
  return plan::uses_only(condition, keys);
}

Input analyze_stored(const TablePtr& table, SourceTable name, const ast::TableSource& source,
                     const ast::ExpressionPtr& prewhere, Scope& scope) {
  // A context of its own, because before_read() may renew the snapshot that the definition must agree with.
  auto context = std::make_shared<QueryContext>(scope.context());
  Analysis& analysis = scope.analysis();
  if (!analysis.awaited_tables.contains(table)) table->before_read(*context);
  analysis.tables_read.push_back(table);
  analysis.has_newer_snapshot |= context->snapshot != scope.context().snapshot;
  const DefinitionPtr definition = table->definition(*context);
  const bool is_final = is_read_final(*table, *definition, source, scope);

  if (definition->query) refuse_table_clauses(source, prewhere, "a view");
  Input input = definition->query ? read_view(*definition, name.name, scope)
                                  : read_table({name.database, name.name, table, context}, *definition, source, scope);
  const Type text = Type(TypeId::string).low_cardinality();
  add_virtual_constant(input, "_table", text, name.name);
  add_virtual_constant(input, "_database", text,
                       name.database.empty() ? std::string("_table_function") : name.database);
  input.tables = {std::move(name)};
  if (!prewhere) return input;

  scope.set_columns(input.names());
  const ExpressionPtr condition = scope.bind(prewhere);
  if (is_final && !is_key_condition(condition, *definition, input)) {
    require_condition(*condition);
    scope.deferred().require_none_in(condition, "PREWHERE with FINAL", ErrorCode::ILLEGAL_PREWHERE);
    filter_before_combining(*input.plan, condition);
    return input;
  }
  Pipeline pipeline(scope, std::move(input.plan));
  pipeline.filter(condition, "PREWHERE");
  input.plan = pipeline.finish();
  return input;
}

// It reads its target. With TO, an asterisk gives only the view's own columns, in their order.
Input analyze_materialized_view(const TablePtr& view, SourceTable name, const ast::TableSource& source,
                                const ast::ExpressionPtr& prewhere, Scope& scope) {
  require_table(scope.context(), Right::read, {name.database, name.name});
  Input input = analyze_stored(storage_of(view, scope.context()), std::move(name), source, prewhere, scope);
  const DefinitionPtr definition = view->definition(scope.context());
  if (!definition->target) return input;
  const auto position = [&](const SourceColumn& column) {
    return std::ranges::find(definition->columns, column.name, &TableColumn::name);
  };
  std::ranges::stable_sort(input.columns, {}, position);
  for (SourceColumn& column : input.columns) column.in_asterisk = position(column) != definition->columns.end();
  return input;
}

Input analyze_call(const ast::TableSource& source, const ast::ExpressionPtr& prewhere, Scope& scope) {
  const auto& call = *source.function->as<ast::Function>();
  const SourceTable name{"", call.name, source.alias};
  if (call.name == "merge") return analyze_merged_tables(source, prewhere, scope);
  const auto* written =
      call.name == "view" && call.arguments.size() == 1 ? call.arguments[0]->as<ast::Subquery>() : nullptr;
  const ast::QueryPtr query = written ? written->query : call_parameterized_view(call, scope);
  if (!query) return analyze_stored(call_table_function(call, scope), name, source, prewhere, scope);
  refuse_table_clauses(source, prewhere, "a view");
  Input input = read_saved_query(*query, scope);
  input.tables = {name};
  return input;
}

Input analyze_by_kind(const ast::TableSource& source, const ast::ExpressionPtr& prewhere, Scope& scope) {
  if (source.function) return analyze_call(source, prewhere, scope);
  const bool may_be_common = !source.subquery && source.name.database.empty();
  const Scope::CommonTable* common = may_be_common ? scope.find_common_table(source.name.table) : nullptr;
  if (!source.subquery && !common) {
    const SourceTable name{scope.context().database_of(source.name), source.name.table, source.alias};
    const TablePtr table = scope.context().table(source.name);
    const std::shared_ptr<const ShardedSource>& beside = scope.analysis().beside_shards;
    if (const TablePtr whole = beside ? beside->whole_of(source.name, scope.context()) : nullptr)
      return analyze_stored(whole, name, source, prewhere, scope);
    if (table->abilities().follows_inserts) return analyze_materialized_view(table, name, source, prewhere, scope);
    return analyze_stored(table, name, source, prewhere, scope);
  }
  refuse_table_clauses(source, prewhere, "a subquery");
  Input input = from_relation(common ? analyze_common_table(*common, scope)
                                     : analyze_query(*source.subquery, scope.for_subquery()));
  input.tables = {{"", source.name.table, source.alias}};
  return input;
}

}  // namespace

Input analyze_table(const ast::TableSource& source, const ast::ExpressionPtr& prewhere, Scope& scope) {
  scope.set_columns({});  // A subquery in FROM does not see the tables before it.
  Input input = analyze_by_kind(source, prewhere, scope);
  rename_columns(input, source.column_aliases);
  return input;
}

void filter_before_combining(plan::Node& node, const ExpressionPtr& condition) {
  if (auto* scan = node.as<plan::Scan>()) {
    scan->prewhere = condition;
    return;
  }
  const auto* aliases = node.as<plan::Compute>();
  filter_before_combining(node.input(),
                          aliases ? plan::inline_definitions(condition, aliases->definitions) : condition);
}

Input single_row(Scope& scope) {
  const ExpressionPtr dummy = scope.analysis().columns.make(TypeId::uint8, "dummy");
  return {plan::make_node(plan::Values{{dummy}, {Chunk{{make_vector(dummy->type(), {0U})}, 1}}}),
          {{"system", "one"}},
          {{dummy->name(), dummy}}};
}

void materialize_columns(Input& input, Scope& scope) {
  plan::Compute step;
  for (SourceColumn& column : input.columns) {
    if (column.value->is_column()) continue;
    step.definitions.push_back({scope.analysis().columns.make(column.value->type(), column.name), column.value});
    column.value = step.definitions.back().column;
  }
  if (!step.definitions.empty()) plan::add_step(input.plan, std::move(step));
}

}  // namespace varve::analyzer
