// What the evaluator, the casts and the expression tree promise beyond each function's result.
#include "expr/evaluator.h"

#include <catch2/catch.hpp>

#include "core/vector/builder.h"
#include "expr/binder.h"
#include "expr/function.h"
#include "expr/value_set.h"
#include "sql/parser.h"

namespace varve {
namespace {

const Columns kColumns = {{"n", TypeId::int32}, {"s", TypeId::string}, {"t", TypeId::datetime}, {"u", TypeId::uint64}};
const std::vector<ColumnId> kLayout = {0, 1, 2, 3};

ExpressionPtr bound(std::string_view sql) { return bind_to_columns(parse_expression(sql), kColumns); }

Vector encoded(const DictionaryPtr& dictionary, const std::vector<Value>& codes) {
  return Vector::encoded(dictionary, make_vector(TypeId::uint32, codes).data(), codes.size());
}

Value::List values_of(const Vector& vector) {
  Value::List values;
  for (size_t row = 0; row < vector.size(); ++row) values.push_back(vector.value(row));
  return values;
}

Vector evaluate(Evaluator& evaluator, const Vector& column) {
  return evaluator.evaluate({{column}, column.size()}).columns[0];
}

// A costly function of `n` that returns it, and counts the rows that it is given.
ExpressionPtr counting(size_t& rows) {
  const auto kernel = [&rows](const Batch& batch) {
    rows += batch.rows;
    return batch[0];
  };
  return make_bound_call("counting", TypeId::int32, {bound("n")},
                         {.result_type = TypeId::int32, .kernel = kernel, .is_costly = true});
}

DictionaryPtr numbers_below(int count) {
  std::vector<Value> entries;
  entries.reserve(count);
  for (int number = 0; number < count; ++number) entries.emplace_back(number);
  return Dictionary::make(make_vector(TypeId::int32, entries));
}

}  // namespace

TEST_CASE("equal subexpressions are computed once") {
  size_t rows = 0;
  Evaluator evaluator({make_call("plus", {counting(rows), counting(rows)})}, kLayout);
  CHECK(values_of(evaluate(evaluator, make_vector(TypeId::int32, {1, 2}))) == Value::List{2, 4});
  CHECK(rows == 2);
}

TEST_CASE("a costly argument sees only the rows that need it") {
  size_t rows = 0;
  RowFilter filter(make_call("and", {bound("n > 2"), counting(rows)}), kLayout);
  const Rows selected = filter.select({{make_vector(TypeId::int32, {1, 3, 2, 0})}, 4});
  CHECK(std::vector(selected.begin(), selected.end()) == std::vector<uint32_t>{1});
  CHECK(rows == 1);
}

TEST_CASE("a small dictionary is computed once, and gives a dictionary") {
  size_t rows = 0;
  Evaluator evaluator({counting(rows)}, kLayout);
  const DictionaryPtr dictionary = numbers_below(3);
  const Vector first = evaluate(evaluator, encoded(dictionary, {2, 2, 0, 1, 2}));
  const Vector second = evaluate(evaluator, encoded(dictionary, {1, 1}));
  CHECK(values_of(second) == Value::List{1, 1});
  CHECK(first.dictionary() == second.dictionary());
  CHECK(rows == 3);
}

TEST_CASE("of a large dictionary, only the entries in use are computed, each once") {
  size_t rows = 0;
  Evaluator evaluator({counting(rows)}, kLayout);
  const DictionaryPtr dictionary = numbers_below(1000);
  CHECK(values_of(evaluate(evaluator, encoded(dictionary, {7, 900, 7}))) == Value::List{7, 900, 7});
  CHECK(values_of(evaluate(evaluator, encoded(dictionary, {900, 5}))) == Value::List{900, 5});
  CHECK(rows == 3);
}

TEST_CASE("a dictionary entry throws only if a row uses it") {
  Evaluator evaluator({bound("intDiv(toInt32(6), n)")}, kLayout);
  const DictionaryPtr dictionary = numbers_below(4);
  CHECK(values_of(evaluate(evaluator, encoded(dictionary, {1, 2, 3}))) == Value::List{6, 3, 2});
  CHECK_THROWS_WITH(evaluate(evaluator, encoded(dictionary, {1, 0})), Catch::Contains("Division by zero"));
}

TEST_CASE("a comparison takes the form that a scan can prune by") {
  const ExpressionPtr time = bound("'2024-01-01' <= t");
  CHECK(time->is_call("greaterOrEquals"));
  CHECK(time->arguments()[0]->is_column());
  CHECK(time->arguments()[1]->type() == TypeId::datetime);
  CHECK(bound("n = 5")->arguments()[1]->type() == TypeId::int32);
  CHECK(bound("n IN (1, 2, 2, NULL, 1e12)")->set()->size() == 2);
}

TEST_CASE("expressions compare by structure") {
  CHECK(*bound("arrayMap(x -> x + n, [1])") == *bound("arrayMap(y -> y + n, [1])"));
  CHECK(*bound("n IN (1, 2)") == *bound("n IN (2, 1)"));
  CHECK_FALSE(*bound("n IN (1, 2)") == *bound("n IN (1, 3)"));
  CHECK(columns_used(bound("arrayMap(x -> x + u + n, [n])")) == std::vector<ColumnId>{0, 3});
  CHECK(split_conjuncts(bound("n > 1 AND (s = 'a' AND (u = 1 OR u = 2))")).size() == 3);
  CHECK(bound("n > 1 AND s IN ('b', 'a')")->to_string() == "(n > 1) AND s IN ('a', 'b')");
}

TEST_CASE("substituting constants folds the result") {
  const auto replacement = [](const ExpressionPtr& node) {
    return node->is_column() ? make_constant(TypeId::int32, 4) : nullptr;
  };
  CHECK(substitute(bound("n * n + 1"), replacement)->value() == Value(17));
}

TEST_CASE("only a function that cannot wrap around is monotonic") {
  CHECK(monotonicity(*bound("toDate(t)"), *bound("t")) == Monotonicity::increasing);
  CHECK(monotonicity(*bound("5 - intDiv(n, 10)"), *bound("n")) == Monotonicity::decreasing);
  CHECK(monotonicity(*bound("u + 1"), *bound("u")) == Monotonicity::none);
  CHECK(monotonicity(*bound("toInt8(n)"), *bound("n")) == Monotonicity::none);
}

TEST_CASE("a checked cast names the row and the value that do not fit") {
  const auto failure = [](const Vector& source, const Type& target) {
    try {
      cast(source, target, CastMode::checked);
    } catch (const CastError& error) {
      return fmt::format("{}: {}", error.row(), error.message());
    }
    return std::string("none");
  };
  const Vector arrays = make_vector(Type::array(TypeId::int32), {Value::List{1, 2}, Value::List{}, Value::List{3, -4}});
  CHECK_THAT(failure(make_vector(TypeId::int32, {1, 256}), TypeId::uint8), Catch::StartsWith("1: The value 256"));
  CHECK_THAT(failure(arrays, Type::array(TypeId::uint8)), Catch::StartsWith("2: The value -4"));
  CHECK_THAT(failure(make_vector(TypeId::float64, {1e300}), TypeId::float32), Catch::StartsWith("0: "));
  CHECK_THAT(failure(make_vector(TypeId::int32, {99, 100}), Type::decimal(3, 1)), Catch::StartsWith("1: "));
  CHECK_THAT(failure(make_vector(TypeId::date32, {-1}), TypeId::date), Catch::StartsWith("0: "));
  CHECK(failure(make_vector(TypeId::float64, {1.9}), TypeId::uint8) == "none");
  CHECK(cast_value({}, Type::null(), TypeId::uint8, CastMode::checked) == Value(0));
}

}  // namespace varve
