// migrate/follow/options.h: the arguments and SETTINGS of ENGINE = MaterializedMySQL.
#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "migrate/mysql/connection.h"
#include "migrate/mysql/table_filter.h"
#include "sql/ast/definition.h"

namespace varve::follow {

inline constexpr std::string_view kEngineName = "MaterializedMySQL";
inline constexpr std::string_view kOlderEngineName = "MaterializeMySQL";

struct Options {
  mysql::Login login;
  std::string database;  // On the source.

  std::set<std::string, std::less<>> listed_tables;
  std::optional<mysql::TableFilter> filter;
  std::vector<std::string> unrelated_databases;  // Whose writes, the user says, never reach a followed table.

  std::chrono::milliseconds commit_interval{200};
  std::chrono::milliseconds retry_pause{1000};
  uint64_t copy_chunk_rows = 200'000;
  uint64_t copy_rows_per_second = 0;  // Zero is no limit.
  std::chrono::seconds purge_interval{600};

  // Those that are listed, and those that the filter accepts. With neither setting, all.
  bool wants(std::string_view table) const;
};

// Throws for what is wrong or not implemented, and quotes no argument.
Options read_options(const ast::Engine& engine);

// Leaves '[HIDDEN]' in its place. Requires an engine that read_options() accepts.
std::string take_password(ast::Engine& engine);

// A change to NULL, as DEFAULT is, removes the setting.
void change_settings(ast::Engine& engine, const ast::Settings& changes);

// Changes the settings so that they want `table` too.
void want_table(ast::Engine& engine, const std::string& table);

}  // namespace varve::follow
