#include "query/analyzer/names/node_facts.h"

#include <algorithm>
#include <array>

#include "core/text/strings.h"
#include "expr/binder.h"
#include "expr/registry.h"
#include "query/table/sharded_table.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

constexpr auto kPlainFacts =
    std::to_array<std::string_view>({"hostName", "shardCount", "shardNum", "uptime", "version"});
constexpr std::string_view kMacroFact = "getMacro";

std::string column_of(std::string_view function, std::string_view arguments) {
  return fmt::format("{}{}({})", kNodeFactPrefix, function, arguments);
}

ExpressionPtr find_fact(const std::string& name, const Scope& scope) {
  for (const SourceColumn& column : scope.columns().columns()) {
    if (column.table == 0 && !column.in_asterisk && column.name == name) return column.value;
  }
  return nullptr;
}

}  // namespace

Columns node_facts(const FunctionContext& context) {
  Columns facts;
  for (const std::string_view function : kPlainFacts)
    facts.push_back({column_of(function, ""), make_call(function, {}, context)->type()});
  for (const auto& [macro, value] : context.macros)
    facts.push_back({column_of(kMacroFact, quote_string(macro)), TypeId::string});
  return facts;
}

ExpressionPtr bind_node_fact(const ast::Function& call, const Scope& scope) {
  const ScalarFunction* function = FunctionRegistry::instance().find(call.name);
  const bool is_fact =
      function && (function->name == kMacroFact || std::ranges::count(kPlainFacts, function->name) > 0);
  return is_fact && call.parameters.empty() ? find_fact(column_of(function->name, to_sql(call.arguments)), scope)
                                            : nullptr;
}

ExpressionPtr own_node_fact(const Expression& column, const Scope& scope) {
  const ExpressionPtr fact = column.name().starts_with(kNodeFactPrefix) ? find_fact(column.name(), scope) : nullptr;
  if (!fact || *fact != column) return nullptr;
  const ast::ExpressionPtr call = parse_expression(column.name().substr(kNodeFactPrefix.size()));
  return make_cast(evaluate_constant(call, scope.context().functions), column.type());
}

}  // namespace varve::analyzer
