#include "migrate/mysql/schema/table.h"

#include <algorithm>

#include "core/error.h"
#include "core/text/strings.h"
#include "migrate/mysql/schema/elements.h"

namespace varve::mysql {
namespace {

constexpr size_t kMostColumns = 4096;

void read_name(Tokens& in, Table& table) {
  while (!in.accept_any({"CREATE TABLE", "CREATE OR REPLACE TABLE"})) {
    if (in.peek().kind == Token::Kind::end) in.fail("CREATE TABLE");
    in.take();
  }
  in.accept("IF NOT EXISTS");
  table.name = in.name();
  if (in.accept(".")) table.name = in.name();
}

// Returns the table's keys and other constraints.
std::vector<Constraint> read_elements(Tokens& in, Table& table) {
  std::vector<Constraint> constraints;
  in.expect("(");
  do {
    if (at_constraint(in)) {
      constraints.push_back(read_constraint(in));
      continue;
    }
    if (table.columns.size() == kMostColumns) in.fail("no more columns");
    const DeclaredColumn declared = read_column(in);
    const std::string& name = table.columns.emplace_back(declared.column).name;
    if (declared.is_primary_key) constraints.push_back({Constraint::Kind::primary_key, "PRIMARY", {name}});
    if (declared.is_unique) constraints.push_back({Constraint::Kind::unique, name, {name}});
    if (!declared.unlogged_changes.empty()) table.unlogged_changes = declared.unlogged_changes;
  } while (in.accept(","));
  in.expect(")");
  return constraints;
}

void read_options(Tokens& in, Table& table) {
  while (!in.at_end() && !in.at("PARTITION BY")) {
    if (const std::optional<std::string> charset = accept_charset(in)) {
      if (table.charset.empty()) table.charset = *charset;
    } else if (in.accept("WITH SYSTEM VERSIONING")) {
      table.unlogged_changes = "is system-versioned";
    } else if (in.accept_any({"ENGINE =", "ENGINE"})) {
      if (in.at_any({"MRG_MyISAM", "MERGE", "FEDERATED", "BLACKHOLE", "CONNECT", "SPIDER"})) {
        table.unlogged_changes = "has the engine " + in.name();
      }
    } else {
      in.skip();
    }
  }
  if (table.charset.empty()) table.charset = "utf8mb4";
}

// Makes `key` the table's, if it tells all rows apart.
void try_key(const Constraint& key, Table& table) {
  std::vector<size_t> positions;
  for (const std::string& name : key.columns) {
    const std::optional<size_t> position = table.find_column(name);
    if (!position) return;
    if (key.kind == Constraint::Kind::primary_key) table.columns[*position].is_nullable = false;
    if (table.columns[*position].is_nullable) return;
    positions.push_back(*position);
  }
  table.key = std::move(positions);
  table.key_name = key.name;
}

}  // namespace

std::optional<size_t> Table::find_column(std::string_view name) const {
  const auto found =
      std::ranges::find_if(columns, [&](const Column& one) { return equals_ignoring_case(one.name, name); });
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

bool Table::is_in_key(size_t column) const { return std::ranges::count(key, column) > 0; }

Table parse_create_table(std::string_view sql) {
  Table table;
  Tokens in(sql);
  read_name(in, table);
  std::vector<Constraint> constraints = read_elements(in, table);
  read_options(in, table);
  for (Column& column : table.columns) inherit_charset(column.type, table.charset);

  std::ranges::stable_sort(constraints, {}, &Constraint::kind);
  for (const Constraint& constraint : constraints) {
    if (table.key.empty() && constraint.kind != Constraint::Kind::other) try_key(constraint, table);
    if (!constraint.unlogged_changes.empty()) table.unlogged_changes = constraint.unlogged_changes;
    table.has_hash_keys |= constraint.is_hash;
  }
  return table;
}

Table without_generated_columns(const Table& table) {
  Table stored = table;
  std::erase_if(stored.columns, [](const Column& column) { return column.is_generated; });
  stored.key.clear();
  for (const size_t position : table.key) {
    if (const std::optional<size_t> kept = stored.find_column(table.columns[position].name))
      stored.key.push_back(*kept);
  }
  if (stored.key.size() < table.key.size()) stored.key.clear();
  return stored;
}

}  // namespace varve::mysql
