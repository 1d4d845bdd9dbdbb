// Statements and types.
#include <filesystem>
#include <fstream>

#include "core/error.h"
#include "sql/ast.h"
#include "sql/parser.h"
#include "sql/printer.h"
#include "tests/fuzz/target.h"

namespace varve::fuzz {
namespace {

bool parses(std::string_view text) try {
  parse_statement(text);
  return true;
} catch (const Error&) {
  return false;
}

// The lines of the SQL tests that are whole statements.
std::vector<std::string> statements_of_tests() {
  std::vector<std::string> statements;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("tests/sql")) {
    std::ifstream file(entry.is_regular_file() ? entry.path() : "");
    for (std::string line; std::getline(file, line);) {
      if (parses(line)) statements.push_back(line);
    }
  }
  return statements;
}

std::vector<std::string> type_names() {
  std::vector<std::string> names = {"Enum8('a' = 1)", "AggregateFunction(quantile(0.5), UInt8)",
                                    "DateTime64(3, 'UTC')"};
  for (const Column& column : sample_columns()) names.push_back(column.type.name());
  return names;
}

}  // namespace

void add_sql_targets(Targets& targets) {
  targets.push_back({"sql", [](std::string_view text) { to_sql(parse_statement(text)); }, statements_of_tests});
  targets.push_back({"type", [](std::string_view text) { parse_type(text).name(); }, type_names});
}

}  // namespace varve::fuzz
