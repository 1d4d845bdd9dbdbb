#include "sql/parser.h"

#include <catch2/catch.hpp>

#include "core/error.h"
#include "sql/ast.h"
#include "sql/printer.h"

namespace varve {
namespace {

using Pair = std::pair<std::string, std::string>;

template <typename Action>
Error error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("It did not fail.");
}

Error statement_error(const std::string& text, const SyntaxOptions& options = {}) {
  return error_of([&] { parse_statement(text, options); });
}

std::string repeated(std::string_view piece, size_t times) {
  std::string text;
  for (size_t i = 0; i < times; ++i) text += piece;
  return text;
}

TEST_CASE("operators and special syntax become the calls that name ClickHouse's columns") {
  const std::vector<Pair> cases = {
      {"a + b * -c", "plus(a, multiply(b, negate(c)))"},
      {"a - b - 1", "minus(minus(a, b), 1)"},
      {"a -1", "minus(a, 1)"},
      {"a OR b AND NOT c = 1 AND d", "or(a, and(b, not(equals(c, 1)), d))"},
      {"a || b || c LIKE d", "like(concat(a, b, c), d)"},
      {"a DIV 2 MOD 3", "modulo(intDiv(a, 2), 3)"},
      {"a + 1 NOT BETWEEN 2 AND 3 AND b", "and(or(less(plus(a, 1), 2), greater(plus(a, 1), 3)), b)"},
      {"a = b IS NOT NULL", "isNotNull(equals(a, b))"},
      {"a ? b : c ? d : e", "if(a, b, if(c, d, e))"},
      {"a GLOBAL NOT IN (1, 2)", "globalNotIn(a, (1, 2))"},
      {"t.1.2 + x[1].name", "plus(tupleElement(tupleElement(t, 1), 2), tupleElement(arrayElement(x, 1), 'name'))"},
      {"CASE a WHEN 1 THEN .5 END", "caseWithExpression(a, 1, 0.5, NULL)"},
      {"CASE WHEN a THEN 1. ELSE 0x10 END", "multiIf(a, 1., 16)"},
      {"-0.10::Decimal(3,2)", "CAST('-0.10', 'Decimal(3, 2)')"},
      {"cast(a + 1 AS Nullable(INT))", "CAST(plus(a, 1), 'Nullable(INT)')"},
      {"d + INTERVAL 2 weeks", "plus(d, toIntervalWeek(2))"},
      {"interval * 2", "multiply(interval, 2)"},
      {"date_sub(month, 1, d)", "minus(d, toIntervalMonth(1))"},
      {"EXTRACT(year FROM d)", "toYear(d)"},
      {"trim(LEADING 'x' FROM s)", "trimLeft(s, 'x')"},
      {"position('x' IN s)", "position(s, 'x')"},
      {"substring(s FROM 2 FOR 3)", "substring(s, 2, 3)"},
      {"count(*) FILTER (WHERE a)", "countIf(a)"},
      {"quantile(0.9)(DISTINCT a)", "quantileDistinct(0.9)(a)"},
      {"arrayMap(x, y -> x, [1], b)", "arrayMap(lambda(tuple(x, y), x), [1], b)"},
      {"(a + 1 AS b) * 2", "multiply(b, 2)"},
      {"-9223372036854775808 + 1_000", "plus(-9223372036854775808, 1000)"},
      {"x'4142' /* a /* nested */ comment */ = $t$it's$t$ -- the end", R"(equals('AB', 'it\'s'))"},
  };
  for (const auto& [text, name] : cases) {
    INFO(text);
    const ast::ExpressionPtr expression = parse_expression(text);
    CHECK(column_name(*expression) == name);
    CHECK(column_name(*parse_expression(to_sql(*expression))) == name);
  }
}

TEST_CASE("statements print as they are written here, in either layout") {
  const std::vector<std::string> statements = {
      "WITH 1 AS one, c (x) AS (SELECT 2) SELECT DISTINCT t.* EXCEPT (a) APPLY (sum), -(1), (a,) FROM db.t AS t FINAL",
      "SELECT a FROM t SAMPLE 1 / 2 GLOBAL ANY LEFT JOIN (SELECT 1) AS u USING (a) LEFT ARRAY JOIN xs AS x, ys",
      "SELECT a FROM t, u PREWHERE b WHERE c IN (SELECT 1) GROUP BY GROUPING SETS ((a, b), ()) WITH TOTALS HAVING d",
      "SELECT sum(a) OVER (w ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM t WINDOW w AS (PARTITION BY b) QUALIFY c",
      "SELECT a ORDER BY a DESC NULLS FIRST WITH FILL TO 1 STEP -1 INTERPOLATE (b AS b + 1) LIMIT 1 BY c LIMIT 2, 3",
      "(SELECT 1 UNION ALL SELECT 2) EXCEPT (SELECT 3 INTERSECT DISTINCT SELECT 4) FORMAT JSON SETTINGS final = 1",
      "CREATE OR REPLACE TABLE d.t ON CLUSTER c (`a b` Tuple(x Int8, y Enum8('k' = -1)) DEFAULT f(1) CODEC(ZSTD(3)))",
      "CREATE TABLE t (`a` Date, INDEX i a TYPE set(5) GRANULARITY 2, CONSTRAINT c CHECK a > 0) ENGINE = Memory",
      "CREATE TABLE t AS u ENGINE = M(v) PARTITION BY a ORDER BY (a, b) TTL a WHERE b, a GROUP BY a SET b = max(b)",
      "CREATE MATERIALIZED VIEW IF NOT EXISTS v TO t POPULATE COMMENT 'it\\'s' AS SELECT `null`, `from`",
      "ALTER TABLE t (ADD COLUMN IF NOT EXISTS `a` Int8 AFTER b), (MODIFY COLUMN c REMOVE TTL), (RESET SETTING x, y)",
      "ALTER TABLE t (UPDATE a = 1, b = 2 IN PARTITION ID '1' WHERE c), (REPLACE PARTITION (1, 2) FROM u)",
      "INSERT INTO t (a, b) SETTINGS insert_quorum = 'auto' SELECT 1, 2",
      "DROP TABLE IF EXISTS a, d.b ON CLUSTER `{cluster}` SYNC",
      "BACKUP TABLE d.t AS u PARTITIONS 1, ID 'x', DATABASE a AS b EXCEPT TABLES c, e ON CLUSTER c TO File('f') ASYNC",
      "RESTORE ALL EXCEPT DATABASES a EXCEPT TABLES d.t FROM S3('u') SETTINGS base_backup = File('f'), id = 'x'",
      "UNDROP TABLE d.t UUID 'u' ON CLUSTER c",
      "EXCHANGE TABLES a AND d.b",
      "OPTIMIZE TABLE t PARTITION 1 FINAL DEDUPLICATE BY a",
      "EXPLAIN PIPELINE header = 1 SELECT 1",
      "SHOW TABLES FROM d NOT ILIKE 'a%' LIMIT 1",
      "SYSTEM DROP REPLICA 'r' FROM TABLE d.t",
      "SYSTEM DROP REPLICA 'r' FROM DATABASE d",
      "SYSTEM DROP REPLICA 'r' FROM ZKPATH '/tables/t'",
  };
  for (const std::string& text : statements) {
    const ast::Statement statement = parse_statement(text + ";");
    CHECK(to_sql(statement) == text);
    CHECK(to_sql(parse_statement(to_sql(statement, Layout::multi_line))) == text);
  }
}

TEST_CASE("other spellings mean the same statement") {
  const std::vector<Pair> cases = {
      {"from t select top 3 a b,", "SELECT a AS b FROM t LIMIT 3"},
      {"SELECT DISTINCT ON (a) b FROM t OFFSET 1 ROW FETCH NEXT 2 ROWS ONLY",
       "SELECT b FROM t LIMIT 1 BY a LIMIT 1, 2"},
      {"SELECT 1 UNION ALL SELECT 2 INTERSECT SELECT 3", "SELECT 1 UNION ALL (SELECT 2 INTERSECT SELECT 3)"},
      {"SELECT ((SELECT 1) UNION ALL (SELECT 2))", "SELECT (SELECT 1 UNION ALL SELECT 2)"},
      {"SELECT a > ALL (SELECT 1)", "SELECT a > (SELECT max(*) FROM (SELECT 1))"},
      {"CREATE TABLE t (a INT NULL PRIMARY KEY, index String,)",
       "CREATE TABLE t (`a` Nullable(INT), `index` String) PRIMARY KEY a"},
      {"DELETE FROM t ON CLUSTER c WHERE a", "ALTER TABLE t ON CLUSTER c (DELETE WHERE a)"},
      {"ALTER TABLE t MODIFY TTL a, b, DROP COLUMN c", "ALTER TABLE t (MODIFY TTL a, b), (DROP COLUMN c)"},
  };
  for (const auto& [text, printed] : cases) CHECK(to_sql(parse_statement(text)) == printed);
}

TEST_CASE("any bytes survive as a name or a string") {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += {'\\', static_cast<char>(byte), static_cast<char>(byte)};
  CHECK(parse_expression(to_sql(*ast::make_literal(bytes)))->as<ast::Literal>()->value.string() == bytes);
  CHECK(parse_expression(to_sql(*ast::make_identifier(bytes)))->as<ast::Identifier>()->full_name() == bytes);
}

TEST_CASE("an error names its place and what was expected") {
  CHECK(statement_error("SELECT 'é',\n  f('é' 2)").message() ==
        "Syntax error at line 2, column 9: found '2', but expected ')' or ','.");
  CHECK(statement_error("SELECT 1 +").message() ==
        "Syntax error at line 1, column 11: found the end of the query, but expected an expression.");
  CHECK_THAT(statement_error("SELECT 'a").message(), Catch::Contains("column 8: found a quote that is never closed"));
  CHECK_THAT(statement_error("SELECT 1; SELECT 2").message(), Catch::Contains("multi-statements"));
  CHECK(statement_error(" -- nothing").code() == ErrorCode::SYNTAX_ERROR);
  CHECK(statement_error("GRANT SELECT ON t TO u").code() == ErrorCode::NOT_IMPLEMENTED);
  CHECK_THAT(statement_error("CREATE DICTIONARY d").message(),
             Catch::StartsWith("CREATE DICTIONARY is not implemented"));
}

TEST_CASE("an INSERT is read only as far as its data") {
  const std::string garbage = "'\xFF/*" + repeated("x", 1000);
  for (const std::string head : {"INSERT INTO t VALUES ", "INSERT INTO TABLE t (a) FORMAT CSV \r\n"}) {
    CHECK(parse_statement(head + garbage, {.max_query_size = 50}).as<ast::Insert>()->data_offset == head.size());
  }
  CHECK(parse_statement("INSERT INTO t FORMAT TSV\n\n").as<ast::Insert>()->data_offset == 25);
  CHECK_THAT(statement_error("SELECT 1234567", {.max_query_size = 10}).message(), Catch::Contains("max_query_size"));
}

TEST_CASE("a parameter is never read as SQL") {
  const QueryParameters parameters = {{"text", "') OR (1\\n"}, {"name", "a`; DROP"}, {"none", "\\N"}};
  const SyntaxOptions options{.parameters = &parameters};
  CHECK(to_sql(parse_statement("SELECT {text:String}, {none:Nullable(Int8)} FROM {name:Identifier}", options)) ==
        R"(SELECT _CAST('\') OR (1\n', 'String'), _CAST(NULL, 'Nullable(Int8)') FROM `a\`; DROP`)");
  CHECK(statement_error("SELECT {other:Int8}", options).code() == ErrorCode::UNKNOWN_QUERY_PARAMETER);
}

TEST_CASE("every kind of nesting is refused past the limit, and can be printed and read again below it") {
  struct Shape {
    std::string head, opening, middle, closing;
  };
  const std::vector<Shape> shapes = {
      {"SELECT ", "(", "1", ")"},
      {"SELECT ", "f(", "1", ")"},
      {"SELECT ", "[", "1", "]"},
      {"SELECT ", "NOT ", "1", ""},
      {"SELECT ", "- ", "a", ""},
      {"SELECT ", "", "1", " + 1"},
      {"SELECT ", "1 + (", "1", ")"},
      {"SELECT ", "", "a", "[1]"},
      {"SELECT ", "", "a", "::Int8"},
      {"SELECT ", "a ? 1 : ", "1", ""},
      {"SELECT ", "x -> ", "1", ""},
      {"SELECT ", "CASE WHEN 1 THEN ", "1", " END"},
      {"SELECT ", "f() OVER (ORDER BY ", "1", ")"},
      {"SELECT ", "(SELECT ", "1", ")"},
      {"SELECT a::", "Array(", "Int8", ")"},
      {"", "(", "SELECT 1", ")"},
      {"", "SELECT * FROM (", "SELECT 1", ")"},
      {"", "WITH c AS (", "SELECT 1", ") SELECT 1"},
      {"", "SELECT * FROM view(", "SELECT 1", ")"},
      {"", "", "SELECT 1 FROM t", ", t"},
      {"", "", "SELECT 1", " UNION ALL SELECT 1 EXCEPT SELECT 1"},
      {"SET a = ", "[", "1", "]"},
  };
  for (const Shape& shape : shapes) {
    INFO(shape.opening << shape.middle << shape.closing);
    const auto nested = [&](size_t depth) {
      return shape.head + repeated(shape.opening, depth) + shape.middle + repeated(shape.closing, depth);
    };
    CHECK(statement_error(nested(50'000)).code() == ErrorCode::TOO_DEEP_RECURSION);
    const std::string printed = to_sql(parse_statement(nested(200)));
    CHECK(to_sql(parse_statement(printed)) == printed);
  }

  const std::string longest = to_sql(*parse_expression("1" + repeated(" + 1", kMaxSyntaxDepth - 1)));
  CHECK(to_sql(*parse_expression(longest)) == longest);
  CHECK(statement_error("SELECT 1" + repeated(" BETWEEN 1 AND 2", 40)).code() == ErrorCode::TOO_BIG_AST);
}

TEST_CASE("width is not depth") {
  CHECK(parse_expression("a" + repeated(" OR a = 1", 5000))->as<ast::Function>()->arguments.size() == 5001);
  CHECK(parse_query("SELECT 1" + repeated(" UNION ALL SELECT 1", 5000))->as<ast::SetOperation>()->inputs.size() ==
        5001);
  CHECK(parse_expression_list("1" + repeated(", f(1)", 5000)).size() == 5001);
  CHECK(parse_query("SELECT 1" + repeated(", *  EXCEPT a, INTERVAL 1 DAY", 2000))->as<ast::Select>()->columns.size() ==
        4001);
}

TEST_CASE("type names resolve as in ClickHouse") {
  const std::vector<Pair> cases = {
      {"int(11) unsigned", "UInt32"},
      {"Double Precision", "Float64"},
      {"LowCardinality(Nullable(varchar(255)))", "LowCardinality(Nullable(String))"},
      {"numeric", "Decimal(10, 0)"},
      {"Decimal64(4)", "Decimal(18, 4)"},
      {"timestamp", "DateTime"},
      {"DateTime(3, 'UTC')", "DateTime64(3, 'UTC')"},
      {"Enum('a' = 127, 'b')", "Enum16('a' = 127, 'b' = 128)"},
      {"Map(String, Tuple(`a b` Array(Bool), c BINARY(2)))", "Map(String, Tuple(`a b` Array(Bool), c FixedString(2)))"},
      {"AggregateFunction(quantiles(0.5, 0.9), UInt64)", "AggregateFunction(quantiles(0.5, 0.9), UInt64)"},
      {"IntervalDay", "IntervalDay"},
  };
  for (const auto& [text, name] : cases) {
    CHECK(parse_type(text).name() == name);
    CHECK(resolve_type(*type_to_ast(parse_type(text))).name() == name);
  }
  const auto type_error = [](std::string_view text) { return error_of([&] { parse_type(text); }); };
  CHECK_THAT(type_error("Strng").message(), Catch::Contains("Did you mean 'String'?"));
  CHECK(type_error("uint8").code() == ErrorCode::UNKNOWN_TYPE);
  CHECK(type_error("Int256").code() == ErrorCode::NOT_IMPLEMENTED);
  CHECK(type_error("Array(1)").code() == ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT);
  CHECK(type_error("Nullable(Nullable(Int8))").code() == ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT);
  CHECK(type_error("Map(String)").code() == ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH);
  CHECK(type_error("FixedString(4294967297)").code() == ErrorCode::ARGUMENT_OUT_OF_BOUND);
}

}  // namespace
}  // namespace varve
