#include "query/analyzer/from/parameterized_view.h"

#include "core/text/strings.h"
#include "core/text/write.h"
#include "query/access/rights.h"
#include "query/analyzer/names/scope.h"
#include "query/table/table.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

// The parser gives database.view(...) as one name.
DefinitionPtr find_view(const std::string& name, const QueryContext& context) {
  const bool may_look = context.is_temporary({"", name}) || has_right(context, Right::read, context.functions.database);
  TablePtr table = may_look ? context.find_table({"", name}) : nullptr;
  if (const size_t dot = name.find('.'); !table && dot != std::string::npos) {
    table = context.table({name.substr(0, dot), name.substr(dot + 1)});
  }
  DefinitionPtr definition = table ? table->definition(context) : nullptr;
  return definition && definition->is_parameterized_view() ? std::move(definition) : nullptr;
}

}  // namespace

ast::QueryPtr call_parameterized_view(const ast::Function& call, Scope& scope) {
  const DefinitionPtr view = find_view(call.name, scope.context());
  if (!view) return nullptr;
  QueryParameters values;
  for (const ast::ExpressionPtr& argument : call.arguments) {
    const ast::Function* pair = argument->as_call("equals");
    const auto* name = pair && pair->arguments.size() == 2 ? pair->arguments[0]->as<ast::Identifier>() : nullptr;
    if (!name || values.contains(name->full_name())) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "The view {} takes each parameter once, as name = value, and not {}.",
                  backquote_if_needed(call.name), to_sql(*argument));
    }
    const ExpressionPtr value = scope.bind_constant(pair->arguments[1], "A view's parameter", ErrorCode::BAD_ARGUMENTS);
    write_text(Vector::constant(value->type(), value->value(), 1), 0, {.style = TextStyle::escaped},
               values[name->full_name()]);
  }
  return parse_query(to_sql(*view->query), {.parameters = &values});
}

}  // namespace varve::analyzer
