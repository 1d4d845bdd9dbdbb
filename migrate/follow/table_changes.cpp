#include "migrate/follow/table_changes.h"

#include <algorithm>

#include "core/text/strings.h"
#include "migrate/follow/definitions.h"

namespace varve::follow {
namespace {

using Kind = mysql::StatementMeaning::Kind;

constexpr const char* kChangedUnderCopy = "The source changed the table while it was being copied.";

// A view, trigger or routine of any database can write to a followed table, and the follower's user may not see it.
bool may_reach_tables(const mysql::LoggedStatement& statement, const Options& options) {
  const auto concerns = [&](const std::string& database) { return mysql::concerns_database(statement, database); };
  return concerns(options.database) || std::ranges::none_of(options.unrelated_databases, concerns);
}

}  // namespace

std::optional<std::string> TableChanges::Scope::local_name(std::string_view database, std::string_view table) const {
  if (folds_case ? !equals_ignoring_case(database, options.database) : database != options.database)
    return std::nullopt;
  std::string name = folds_case ? to_lower(table) : std::string(table);
  return options.wants(name) ? std::optional(std::move(name)) : std::nullopt;
}

std::optional<std::string> TableChanges::local_name(const mysql::TableName& name) const {
  return scope_.local_name(name.database, name.table);
}

// The table, if it holds exactly the rows that the source had before this transaction.
const FollowedTable* TableChanges::find_exact(const std::string& name) const {
  const FollowedTable* table = state_.find(name);
  const bool is_exact = table && (table->phase == Phase::following || table->phase == Phase::catching_up);
  return is_exact && scope_.applies(*table) ? table : nullptr;
}

std::vector<std::string> TableChanges::all_names() const {
  std::vector<std::string> names;
  names.reserve(state_.tables.size());
  for (const auto& [name, table] : state_.tables) names.push_back(name);
  return names;
}

void TableChanges::copy_again(const std::string& name, const std::string& why) {
  const FollowedTable* table = state_.find(name);
  if (table ? table->phase == Phase::waiting || !scope_.applies(*table) : !scope_.is_main) return;
  state_.copy_again(name, table && table->has_rows() ? why : "");
}

void TableChanges::copy_all_again(const std::string& why) {
  for (const std::string& name : all_names()) {
    if (state_.find(name)->has_rows()) copy_again(name, why);
  }
}

FollowedTablePtr TableChanges::apply(const mysql::StatementMeaning& meaning, const mysql::LoggedStatement& statement) {
  const Kind kind = statement.has_failed && !meaning.tables.empty() && meaning.kind != Kind::drop_database
                        ? Kind::replace
                        : meaning.kind;
  if (kind == Kind::unknown) {
    if (!may_reach_tables(statement, scope_.options)) return nullptr;
    copy_all_again(
        "The binlog has a write as a statement. Every session of the source needs binlog_format = ROW, unless it keeps "
        "to the databases of the setting unrelated_databases.");
    state_.needs_listing = true;
  } else if (kind == Kind::drop_database) {
    for (const std::string& name : all_names()) {
      if (scope_.local_name(meaning.tables[0].database, name)) drop(name);
    }
  } else if (statement.may_use_temporary_table && kind != Kind::drop && kind != Kind::create_if_missing) {
    // The servers log the DROP of a temporary table as such, but no other statement. The copy finds what exists.
    std::vector<mysql::TableName> named = meaning.tables;
    if (meaning.new_name) named.push_back(*meaning.new_name);
    for (const mysql::TableName& table : named) {
      if (const auto name = local_name(table)) copy_again(*name, "A statement may have meant a temporary table.");
    }
  } else if (kind == Kind::rename) {
    for (size_t i = 0; i < meaning.tables.size(); i += 2) rename(meaning.tables[i], meaning.tables[i + 1]);
  } else if (kind == Kind::alter) {
    alter(meaning, statement);
  } else {
    for (const mysql::TableName& table : meaning.tables) {
      const std::optional<std::string> name = local_name(table);
      if (name && kind == Kind::truncate && find_exact(*name)) return state_.tables.at(*name);
      if (name) apply_to(*name, kind);
    }
  }
  return nullptr;
}

void TableChanges::apply_to(const std::string& name, Kind kind) {
  if (kind == Kind::drop) return drop(name);
  if (kind == Kind::create_if_missing && state_.find(name)) return;
  copy_again(name, kind == Kind::truncate ? kChangedUnderCopy : "The source replaced or repaired the table.");
}

// The main stream has passed any later CREATE of a table that another stream has.
void TableChanges::drop(const std::string& name) {
  const FollowedTable* table = state_.find(name);
  if (!scope_.is_main) return copy_again(name, "The source dropped or renamed the table after its dump.");
  if (table && scope_.applies(*table)) state_.tables.erase(name);
}

void TableChanges::alter(const mysql::StatementMeaning& meaning, const mysql::LoggedStatement& statement) {
  for (const mysql::TableName& other : std::span(meaning.tables).subspan(1)) {
    if (const auto name = local_name(other))
      copy_again(*name, "The source exchanged the table's rows with a partition's.");
  }
  const std::optional<std::string> name = local_name(meaning.tables[0]);
  if (const FollowedTable* table = name ? find_exact(*name) : nullptr) {
    try {
      state_.set(*name, alter_table(*table, statement));
    } catch (const Error& error) {
      copy_again(*name, error.message());
    }
  } else if (name) {
    copy_again(*name, kChangedUnderCopy);
  }
  if (meaning.new_name) rename(meaning.tables[0], *meaning.new_name);
}

void TableChanges::rename(const mysql::TableName& from, const mysql::TableName& to) {
  const std::optional<std::string> old_name = local_name(from);
  const std::optional<std::string> new_name = local_name(to);
  const FollowedTable* exact = old_name ? find_exact(*old_name) : nullptr;
  const FollowedTablePtr moved = exact && exact->phase == Phase::following ? state_.tables.at(*old_name) : nullptr;
  if (old_name) drop(*old_name);
  if (!new_name) return;
  if (moved && !state_.find(*new_name) && !new_name->starts_with('.')) {
    state_.tables[*new_name] = moved;
  } else {
    copy_again(*new_name, "The source gave the table's name to another.");
  }
}

}  // namespace varve::follow
