// expr/binder.h: turns an expression as written into one whose names and types are resolved.
//
// Binder knows literals, calls, lambdas and IN over a list. What names and subqueries mean is up to a subclass.
// It does not look at aliases.
//
// Not thread-safe.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "expr/expression.h"
#include "sql/ast/expression.h"

namespace varve {

class Binder {
 public:
  explicit Binder(const FunctionContext& context) : context_(context) {}  // `context` outlives the binder.
  virtual ~Binder() = default;

  ExpressionPtr bind(const ast::ExpressionPtr& node);
  Expressions bind_all(std::span<const ast::ExpressionPtr> nodes);

 protected:
  // Sees each node first, unless it names a lambda's parameter. Null leaves the node to bind_node().
  virtual ExpressionPtr intercept(const ast::ExpressionPtr& node);

  // Throws UNKNOWN_IDENTIFIER unless overridden.
  virtual ExpressionPtr bind_identifier(const ast::Identifier& identifier);

  // A scalar subquery. Refused unless overridden.
  virtual ExpressionPtr bind_subquery(const ast::Subquery& subquery);

  // The right side of IN, when it is a subquery or an identifier. Null means that it is an ordinary expression.
  virtual ValueSetPtr bind_set(const Type& left_type, const ast::ExpressionPtr& right);

  // The lambda that an identifier stands for, as in WITH x -> x + 1 AS next; or null. Also asked for a call's name.
  virtual const ast::Lambda* find_lambda(const std::string& name);

  // Binds one node without offering it to intercept(); its children are offered.
  ExpressionPtr bind_node(const ast::ExpressionPtr& node);

  // `base`.a.b, for the `path` that is left of an identifier: a tuple's fields and the like. Null if there is none.
  ExpressionPtr bind_members(ExpressionPtr base, std::span<const std::string> path) const;

  // CURRENT_DATE and the others that standard SQL writes without brackets. Null for any other name.
  ExpressionPtr bind_bare_call(const ast::Identifier& identifier) const;
  // Inside a lambda, a node's meaning may depend on the parameters, so it must not be cached.
  bool is_inside_lambda() const { return !parameters_.empty(); }

  const FunctionContext& context() const { return context_; }

 private:
  struct Parameter {
    std::string name;
    ExpressionPtr value;  // Null if it stands for a lambda.
    const ast::Lambda* lambda = nullptr;
  };

  const Parameter* find_parameter(const std::string& name) const;
  ExpressionPtr bind_parameter(const ast::Identifier& identifier) const;
  ExpressionPtr bind_call(const ast::Function& call);
  ExpressionPtr bind_in(const ast::Function& call, bool negated);
  ExpressionPtr bind_if(const ast::Function& call);
  ExpressionPtr bind_lambda(const ast::Lambda& lambda, const std::string& function, const Expressions& arrays);
  ExpressionPtr call_lambda(const ast::Lambda& lambda, const ast::Expressions& arguments);
  ExpressionPtr bind_body(const ast::Lambda& lambda, std::vector<Parameter> arguments);
  std::optional<ast::Lambda> function_as_lambda(std::span<const ast::ExpressionPtr> arguments);
  const ast::Lambda* lambda_named(const std::string& name);
  const ast::Lambda* as_lambda(const ast::Expression& node);

  const FunctionContext& context_;
  std::vector<Parameter> parameters_;  // Of the enclosing lambdas, innermost last.
  size_t depth_ = 0;
};

// For keys, DEFAULTs and constraints. A column's id is its position in `columns`.
ExpressionPtr bind_to_columns(const ast::ExpressionPtr& node, const Columns& columns,
                              const FunctionContext& context = {});

// A constant, from an expression that names no column. Even rand() is computed, once.
ExpressionPtr evaluate_constant(const ast::ExpressionPtr& node, const FunctionContext& context = {});

}  // namespace varve
