// Every registered function: its example, and its results over each form of vector.
#include <catch2/catch.hpp>

#include "core/text/write.h"
#include "core/vector/builder.h"
#include "expr/binder.h"
#include "expr/evaluator.h"
#include "expr/registry.h"
#include "sql/parser.h"

namespace varve {
namespace {

const FunctionContext kContext = {
    .database = "default", .user = "default", .macros = {{"shard", "01"}}, .setting = [](std::string_view) {
      return Value(1);
    }};

std::string text_of(const Vector& values, size_t row) {
  return values.is_null(row) ? "NULL" : to_text(values.type(), values.value(row));
}

// Turns the `chosen`th literal of an expression into column 0, whose value it keeps.
class LiteralAsColumn : public Binder {
 public:
  explicit LiteralAsColumn(size_t chosen) : Binder(kContext), chosen_(chosen) {}

  ExpressionPtr literal;

 private:
  ExpressionPtr intercept(const ast::ExpressionPtr& node) override {
    if (!node->as<ast::Literal>() || seen_++ != chosen_) return nullptr;
    literal = bind_node(node);
    return make_column(0, literal->type());
  }

  size_t chosen_;
  size_t seen_ = 0;
};

std::vector<Vector> every_form(const Vector& value, size_t rows) {
  const Vector constant = Vector::constant(value, 0, rows);
  const auto dictionary = [&](size_t entries) {
    return Vector::encoded(Dictionary::make(Vector::constant(value, 0, entries)), Buffer::zeroed(rows * 4), rows);
  };
  return {constant, constant.flatten(), dictionary(2), dictionary(1000)};
}

}  // namespace

TEST_CASE("every function has a summary, and gives the result of its example") {
  for (const ScalarFunction& function : FunctionRegistry::instance().functions()) {
    INFO(function.example.call);
    CHECK(function.summary.ends_with('.'));
    std::string result;
    CHECK_NOTHROW(result =
                      text_of(evaluate_constant(parse_expression(function.example.call), kContext)->constant(), 0));
    CHECK(result == function.example.result);
  }
}

TEST_CASE("an example gives the same result when a literal is a constant, flat or dictionary vector") {
  constexpr size_t kRows = 3;
  const std::vector<ColumnId> layout = {0};
  size_t compared = 0;
  for (const ScalarFunction& function : FunctionRegistry::instance().functions()) {
    if (function.name == "isConstant") continue;
    const ast::ExpressionPtr example = parse_expression(function.example.call);
    for (size_t chosen = 0;; ++chosen) {
      LiteralAsColumn binder(chosen);
      ExpressionPtr bound;
      try {
        bound = binder.bind(example);
      } catch (const Error&) {
        if (binder.literal) continue;  // This argument has to be a constant.
      }
      if (!binder.literal) break;
      INFO(function.example.call << " with literal " << chosen << " as a column");
      for (const Vector& column : every_form(binder.literal->constant(), kRows)) {
        const Vector result = Evaluator({bound}, layout).evaluate({{column}, kRows}).columns[0];
        CHECK(result.type() == bound->type());
        CHECK(text_of(result, kRows - 1) == function.example.result);
        ++compared;
      }
    }
  }
  CHECK(compared > FunctionRegistry::instance().functions().size());
}

TEST_CASE("a misspelt function gets a suggestion") {
  CHECK_THROWS_WITH(make_call("arrayFiltr", {}), Catch::Contains("arrayFilter"));
}

}  // namespace varve
