// query/analyzer/names/scope_binder.h: binds the expressions of a SELECT by the rules of its Scope.
//
// It holds no state but the parameters of the lambdas that it is inside, so a new one stands outside all lambdas.
#pragma once

#include "expr/binder.h"
#include "query/analyzer/names/scope.h"

namespace varve::analyzer {

class ScopeBinder final : public Binder {
 public:
  explicit ScopeBinder(Scope& scope);

  Scope& scope() const { return scope_; }
  using Binder::bind_all;
  const ast::Lambda* find_lambda(const std::string& name) override;

  // Null if nothing has this name.
  ExpressionPtr find(const ast::Identifier& identifier);

 private:
  using Alias = Scope::Alias;

  ExpressionPtr intercept(const ast::ExpressionPtr& node) override;
  ExpressionPtr bind_identifier(const ast::Identifier& identifier) override;
  ExpressionPtr bind_subquery(const ast::Subquery& subquery) override;
  ValueSetPtr bind_set(const Type& left_type, const ast::ExpressionPtr& right) override;

  ExpressionPtr bind_ignoring_alias(const ast::ExpressionPtr& node);
  ExpressionPtr bind_alias(const Alias& alias);
  ExpressionPtr bind_definition(const Alias& alias, const ast::ExpressionPtr& node);
  ExpressionPtr bind_redefinition(const Alias& alias, const ast::ExpressionPtr& node);
  ExpressionPtr find_in_aliases(const ast::Identifier& identifier, bool outer);
  ExpressionPtr find_in_columns(const Scope& scope, const ast::Identifier& identifier, bool qualified = false) const;
  ExpressionPtr find_in_outer_rows(const ast::Identifier& identifier) const;
  const Alias* find_visible_alias(const std::string& name) const;
  ast::QueryPtr as_set_query(const ast::ExpressionPtr& right);

  Scope& scope_;
};

bool reads_lambda_parameter(const Expressions& values);

}  // namespace varve::analyzer
