#include "query/analyzer/names/asterisks.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/text/strings.h"
#include "expr/functions/arrays/members.h"
#include "query/analyzer/names/scope_binder.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

struct Matched {
  std::string name;  // By which EXCEPT and REPLACE know it.
  ast::ExpressionPtr node;
};
using Matches = std::vector<Matched>;

void filter_by_pattern(Matches& matches, const std::string& pattern, bool keep_matching) {
  const RE2 compiled(pattern, RE2::Quiet);
  if (!compiled.ok()) {
    throw Error(ErrorCode::CANNOT_COMPILE_REGEXP, "The column pattern {} is not a regular expression: {}.",
                quote_string(pattern), compiled.error());
  }
  std::erase_if(matches, [&](const Matched& each) { return RE2::PartialMatch(each.name, compiled) != keep_matching; });
}

// `name_field` makes the result's name from that of a field.
Matches tuple_fields(const ExpressionPtr& tuple, Scope& scope,
                     const std::function<std::string(const std::string&)>& name_field) {
  Matches fields;
  const std::vector<std::string>& names = tuple->type().field_names();
  for (size_t number = 1; number <= tuple->type().fields().size(); ++number) {
    const std::string name = names.empty() ? std::to_string(number) : names[number - 1];
    fields.push_back({name, scope.pin(name_field(name), make_call("tupleElement", {tuple, make_literal(number)}))});
  }
  return fields;
}

// Of a map, or of the tuples in an array. `value` may be null.
std::vector<std::string> member_names(const ExpressionPtr& value) {
  if (value && value->type().id() == TypeId::map) return {"keys", "values"};
  const bool holds_tuples =
      value && value->type().id() == TypeId::array && value->type().element().id() == TypeId::tuple;
  return holds_tuples ? value->type().element().field_names() : std::vector<std::string>();
}

Matches match_columns(const ast::Asterisk& asterisk, Scope& scope) {
  const SourceColumns& source = scope.columns();
  const std::vector<std::string>& qualifier = asterisk.qualifier;
  Matches matches;
  for (const SourceColumn& column : source.columns()) {
    const bool chosen = qualifier.empty() ? !column.needs_qualifier : source.is_named(column.table, qualifier);
    if (chosen && column.in_asterisk)
      matches.push_back({column.name, scope.pin(source.result_name(column), column.value)});
  }
  if (qualifier.empty() || !matches.empty()) return matches;

  const ast::Identifier name{qualifier};
  const ExpressionPtr tuple = ScopeBinder(scope).find(name);
  const auto name_field = [&](const std::string& field) { return name.full_name() + "." + field; };
  if (tuple && tuple->type().id() == TypeId::tuple) return tuple_fields(tuple, scope, name_field);
  for (const std::string& member : member_names(tuple))
    matches.push_back({member, scope.pin(name_field(member), make_member(tuple, member))});
  for (const SourceColumn& column : source.columns()) {
    if (!tuple && column.name.starts_with(name_field("")))
      matches.push_back({column.name, scope.pin(column.name, column.value)});
  }
  if (matches.empty()) {
    throw Error(ErrorCode::UNKNOWN_IDENTIFIER, "In {0}.*, {0} is no table of FROM, tuple, map or Nested column.",
                name.full_name());
  }
  return matches;
}

void require_column(const Matches& matches, const std::string& name, const ast::ColumnTransformer& transformer) {
  const auto has_name = [&](const Matched& each) { return each.name == name; };
  if (!transformer.strict || std::any_of(matches.begin(), matches.end(), has_name)) return;
  throw Error(ErrorCode::BAD_ARGUMENTS, "A STRICT modifier names {}, which is not among the asterisk's columns.",
              backquote(name));
}

ast::ExpressionPtr replace_name(const ast::ExpressionPtr& node, const std::string& name,
                                const ast::ExpressionPtr& value) {
  const auto* identifier = node->as<ast::Identifier>();
  if (identifier && identifier->full_name() == name) return value;
  return ast::map_children(node, [&](const ast::ExpressionPtr& child) { return replace_name(child, name, value); });
}

ast::ExpressionPtr apply_to_column(const ast::Expression& function, const ast::ExpressionPtr& column) {
  if (const auto* lambda = function.as<ast::Lambda>()) {
    if (lambda->parameters.size() != 1)
      throw Error(ErrorCode::BAD_ARGUMENTS, "The lambda of APPLY must have one parameter.");
    return replace_name(lambda->body, lambda->parameters[0], column);
  }
  ast::Function call = *function.as<ast::Function>();
  call.arguments = {column};
  return ast::make_expression({std::move(call)});
}

// Each result is bound at once and pinned, so that a chain of modifiers never makes a deeper tree.
void transform(Matches& matches, const ast::ColumnTransformer& transformer, const ast::ExpressionPtr& argument,
               Scope& scope) {
  using Kind = ast::ColumnTransformer::Kind;
  if (transformer.kind == Kind::apply) {
    for (Matched& each : matches) {
      const ast::ExpressionPtr applied = apply_to_column(*argument, each.node);
      each.name = scope.result_name(applied);
      scope.analysis().count_work(each.name.size() / 16);
      each.node = scope.pin(each.name, scope.bind(applied));
    }
  } else if (transformer.kind == Kind::replace) {
    const std::string& name = argument->alias;
    require_column(matches, name, transformer);
    for (Matched& each : matches) {
      if (each.name != name) continue;
      each.node = scope.pin(name, scope.bind(replace_name(ast::with_alias(argument, ""), name, each.node)));
    }
  } else if (const auto* identifier = argument->as<ast::Identifier>()) {
    require_column(matches, identifier->full_name(), transformer);
    std::erase_if(matches, [&](const Matched& each) { return each.name == identifier->full_name(); });
  } else {
    filter_by_pattern(matches, argument->as<ast::Literal>()->value.string(), /*keep_matching=*/false);
  }
}

void require_one_replacement_each(const ast::ColumnTransformer& transformer) {
  std::set<std::string> names;
  for (const ast::ExpressionPtr& argument : transformer.arguments) {
    if (transformer.kind != ast::ColumnTransformer::Kind::replace || names.insert(argument->alias).second) continue;
    throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "REPLACE names {} twice. Keep one of them.",
                backquote(argument->alias));
  }
}

Matches expand_asterisk(const ast::Asterisk& asterisk, Scope& scope) {
  Matches matches = asterisk.columns.empty() ? match_columns(asterisk, scope) : Matches{};
  for (const ast::ExpressionPtr& column : asterisk.columns) {
    ast::Identifier name{asterisk.qualifier};
    name.parts.push_back(column_name(*column));
    matches.push_back({name.parts.back(), asterisk.qualifier.empty() ? column : ast::make_expression({name})});
  }
  if (asterisk.pattern) filter_by_pattern(matches, *asterisk.pattern, /*keep_matching=*/true);
  for (const ast::ColumnTransformer& transformer : asterisk.transformers) {
    require_one_replacement_each(transformer);
    for (const ast::ExpressionPtr& argument : transformer.arguments) transform(matches, transformer, argument, scope);
  }
  return matches;
}

Matches expand_untuple(const ast::Expression& node, ScopeBinder& binder) {
  Scope& scope = binder.scope();
  const ast::Expressions& arguments = node.as<ast::Function>()->arguments;
  const ExpressionPtr tuple = arguments.size() == 1 ? binder.bind(arguments[0]) : nullptr;
  if (!tuple || tuple->type().id() != TypeId::tuple) {
    throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "untuple takes one tuple, but it was given {}.",
                to_sql(arguments));
  }
  const std::string argument = scope.result_name(arguments[0]);
  return tuple_fields(tuple, scope, [&](const std::string& field) {
    return node.alias.empty() ? fmt::format("tupleElement({}, {})", argument, quote_string(field))
                              : node.alias + "." + field;
  });
}

bool is_list(const ast::ExpressionPtr& node) { return node->as<ast::Asterisk>() || node->as_call("untuple"); }

// The body of the lambda that `node` calls, if that is a list, as in WITH t -> untuple(t) AS fields. Otherwise `node`.
ast::ExpressionPtr inline_list_lambda(const ast::ExpressionPtr& node, ScopeBinder& binder) {
  Scope& scope = binder.scope();
  const auto* call = node->as<ast::Function>();
  const ast::Lambda* lambda = call ? binder.find_lambda(call->name) : nullptr;
  if (!lambda || !is_list(lambda->body) || lambda->parameters.size() != call->arguments.size()) return node;
  ast::ExpressionPtr body = lambda->body;
  for (size_t i = 0; i < call->arguments.size(); ++i) {
    const ast::ExpressionPtr& argument = call->arguments[i];
    body = replace_name(body, lambda->parameters[i], scope.pin(scope.result_name(argument), binder.bind(argument)));
  }
  return ast::with_alias(body, node->alias);
}

ast::Expressions expand(const ast::Expressions& nodes, ScopeBinder& binder) {
  ast::Expressions expanded;
  for (const ast::ExpressionPtr& written : nodes) {
    const ast::ExpressionPtr node = inline_list_lambda(written, binder);
    if (!is_list(node)) {
      expanded.push_back(node);
      continue;
    }
    const auto* asterisk = node->as<ast::Asterisk>();
    for (Matched& each : asterisk ? expand_asterisk(*asterisk, binder.scope()) : expand_untuple(*node, binder)) {
      expanded.push_back(std::move(each.node));
    }
  }
  return expanded;
}

}  // namespace

ast::Expressions expand_lists(const ast::Expressions& nodes, Scope& scope) {
  ScopeBinder binder(scope);
  return expand(nodes, binder);
}

ast::ExpressionPtr expand_arguments(const ast::ExpressionPtr& call, ScopeBinder& binder) {
  const auto& function = *call->as<ast::Function>();
  if (std::none_of(function.arguments.begin(), function.arguments.end(), is_list)) return call;
  ast::Function expanded = function;
  const auto* asterisk = function.arguments[0]->as<ast::Asterisk>();
  const bool counts_rows = function.name == "countState" && asterisk && asterisk->qualifier.empty();
  expanded.arguments = counts_rows ? ast::Expressions{} : expand(function.arguments, binder);
  return ast::make_expression({std::move(expanded), call->alias});
}

}  // namespace varve::analyzer
