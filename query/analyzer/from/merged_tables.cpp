#include "query/analyzer/from/merged_tables.h"

#include <re2/re2.h>

#include <map>
#include <utility>

#include "core/text/strings.h"
#include "query/access/rights.h"
#include "query/table/context.h"
#include "query/table/table.h"
#include "query/table/tables.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

std::string bind_text(const ast::ExpressionPtr& node, Scope& scope) {
  const Value value = scope.bind_constant(node, "An argument of merge()", ErrorCode::BAD_ARGUMENTS)->value();
  if (value.is<std::string>()) return value.string();
  throw Error(ErrorCode::BAD_ARGUMENTS, "merge() takes strings, but it was given {}.", to_sql(*node));
}

std::unique_ptr<RE2> bind_pattern(const ast::ExpressionPtr& node, Scope& scope) {
  auto pattern = std::make_unique<RE2>(bind_text(node, scope), RE2::Quiet);
  if (pattern->ok()) return pattern;
  throw Error(ErrorCode::CANNOT_COMPILE_REGEXP, "{} in merge() is not a regular expression: {}.", to_sql(*node),
              pattern->error());
}

// `node` is a name, a string or REGEXP('pattern').
std::vector<std::string> find_databases(const ast::ExpressionPtr& node, Scope& scope) {
  const QueryContext& context = scope.context();
  if (const ast::Function* regexp = node->as_call("REGEXP"); regexp && regexp->arguments.size() == 1) {
    const std::unique_ptr<RE2> pattern = bind_pattern(regexp->arguments[0], scope);
    std::vector<std::string> names = context.snapshot->databases();
    std::erase_if(names, [&](const std::string& name) {
      return !RE2::PartialMatch(name, *pattern) || !has_right(context, Right::read, name);
    });
    return names;
  }
  const auto* identifier = node->as<ast::Identifier>();
  const ast::TableName name{identifier ? identifier->full_name() : bind_text(node, scope), ""};
  require_right(context, Right::read, context.database_of(name));
  context.snapshot->require_database(context.database_of(name));
  return {context.database_of(name)};
}

std::vector<NamedTable> find_tables(const ast::Expressions& arguments, Scope& scope) {
  if (arguments.empty() || arguments.size() > 2) {
    throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                "merge() takes a pattern for the names of tables, with or without a database before it.");
  }
  const std::unique_ptr<RE2> pattern = bind_pattern(arguments.back(), scope);
  const ast::ExpressionPtr databases = arguments.size() == 2 ? arguments[0] : ast::make_literal(std::string());
  std::vector<NamedTable> found;
  for (const std::string& database : find_databases(databases, scope)) {
    for (NamedTable& table : scope.context().snapshot->tables(database)) {
      if (RE2::PartialMatch(table.name.table, *pattern)) found.push_back(std::move(table));
    }
  }
  if (!found.empty()) return found;
  throw Error(ErrorCode::UNKNOWN_TABLE, "No table matches merge({}).", to_sql(arguments));
}

struct MergedColumn {
  std::string name;
  bool in_asterisk = false;
  Expressions values;  // For each table. Null where it has no such column.

  Type type() const {
    std::vector<Type> types;
    for (const ExpressionPtr& value : values) {
      if (value) types.push_back(value->type());
    }
    return common_type(types);
  }
};

// In the order of their first appearance.
std::vector<MergedColumn> match_by_name(const std::vector<Input>& inputs) {
  std::vector<MergedColumn> merged;
  std::map<std::string, size_t> positions;
  for (size_t table = 0; table < inputs.size(); ++table) {
    for (const SourceColumn& column : inputs[table].columns) {
      const auto [entry, is_new] = positions.emplace(column.name, merged.size());
      if (is_new) merged.push_back({.name = column.name, .values = Expressions(inputs.size())});
      merged[entry->second].in_asterisk |= column.in_asterisk;
      merged[entry->second].values[table] = column.value;
    }
  }
  return merged;
}

}  // namespace

Input analyze_merged_tables(const ast::TableSource& source, const ast::ExpressionPtr& prewhere, Scope& scope) {
  std::vector<Input> inputs;
  for (const NamedTable& table : find_tables(source.function->as<ast::Function>()->arguments, scope)) {
    const ast::TableSource one{.name = {table.name.database, table.name.table},
                               .alias = source.alias,
                               .final = source.final && table.table->abilities().final,
                               .sample = source.sample,
                               .sample_offset = source.sample_offset};
    inputs.push_back(analyze_table(one, prewhere, scope));
    scope.analysis().count_work(inputs.back().columns.size());
  }

  Input merged{.tables = {{"", "merge", source.alias}}};
  plan::Union step{.values = std::vector<Expressions>(inputs.size())};
  for (const MergedColumn& column : match_by_name(inputs)) {
    const Type type = column.type();
    step.columns.push_back(scope.analysis().columns.make(type, column.name));
    merged.columns.push_back({.name = column.name, .value = step.columns.back(), .in_asterisk = column.in_asterisk});
    for (size_t table = 0; table < inputs.size(); ++table) {
      const ExpressionPtr& value = column.values[table];
      step.values[table].push_back(value ? make_cast(value, type) : make_constant(type, type.default_value()));
    }
  }
  std::vector<plan::NodePtr> plans;
  plans.reserve(inputs.size());
  for (Input& input : inputs) plans.push_back(std::move(input.plan));
  merged.plan = std::make_unique<plan::Node>(std::move(step), std::move(plans));
  return merged;
}

}  // namespace varve::analyzer
