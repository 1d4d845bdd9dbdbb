// BACKUP, RESTORE and UNDROP.
#include <algorithm>

#include "sql/parse/grammar.h"

namespace varve::sql {
namespace {

using Element = ast::Backup::Element;

// The settings that belong to the statement itself. Any other is a setting of queries.
constexpr std::string_view kOptions[] = {"allow_different_table_def",
                                         "allow_non_empty_tables",
                                         "async",
                                         "compression_level",
                                         "compression_method",
                                         "id",
                                         "password",
                                         "select_sequential_consistency",
                                         "structure_only",
                                         "use_same_s3_credentials_for_base_backup"};

// Leaves a comma that comes before the next element.
template <typename Read>
auto read_list_within_element(Cursor& in, Read read) {
  const auto at_next_element = [&] {
    return in.at("ALL", 1) || (in.at_any({"TABLE", "VIEW", "DATABASE", "TEMPORARY", "DICTIONARY"}, 1) &&
                               in.at_name(2) && !in.at_any({"TO", "FROM", "ON CLUSTER", "EXCEPT"}, 2));
  };
  std::vector<decltype(read(in))> items;
  do {
    items.push_back(read(in));
  } while (!(in.at(",") && at_next_element()) && in.accept(","));
  return items;
}

std::string read_database_name(Cursor& in) { return in.name("a database name"); }

ast::Partition read_partition(Cursor& in) {
  if (!in.accept("ID")) return {ast::Partition::Kind::value, read_expression(in)};
  return {ast::Partition::Kind::id, ast::make_literal(in.string("a partition's id in quotes"))};
}

void accept_exceptions(Cursor& in, Element& element) {
  while (in.accept("EXCEPT")) {
    if (element.kind == Element::Kind::all && (in.accept("DATABASES") || in.accept("DATABASE"))) {
      std::ranges::move(read_list_within_element(in, read_database_name), std::back_inserter(element.except_databases));
    } else {
      if (!in.accept("TABLES")) in.expect("TABLE");
      std::ranges::move(read_list_within_element(in, read_table_name), std::back_inserter(element.except_tables));
    }
  }
}

Element read_element(Cursor& in) {
  in.refuse_any({"TEMPORARY TABLE", "DICTIONARY"}, "A backup of a ");
  Element element;
  if (in.accept("TABLE") || in.accept("VIEW")) {
    element.name = read_table_name(in);
    if (in.accept("AS")) element.new_name = read_table_name(in);
    if (in.accept("PARTITIONS") || in.accept("PARTITION")) {
      element.partitions = read_list_within_element(in, read_partition);
    }
    return element;
  }
  if (in.accept("DATABASE")) {
    element.kind = Element::Kind::database;
    element.name.database = read_database_name(in);
    if (in.accept("AS")) element.new_name.database = read_database_name(in);
  } else {
    in.expect("ALL");
    element.kind = Element::Kind::all;
  }
  accept_exceptions(in, element);
  return element;
}

ast::ExpressionPtr read_place(Cursor& in) {
  const Cursor::Subtree subtree(in);
  const std::string kind = in.name("File, Disk or S3");
  in.expect("(");
  return in.call(kind, read_until(in, ")"));
}

void read_options(Cursor& in, ast::Backup& backup, ast::Settings& others) {
  do {
    if (in.accept("base_backup =")) {
      backup.base = read_place(in);
      continue;
    }
    ast::Setting setting = read_setting(in);
    (std::ranges::count(kOptions, setting.name) > 0 ? backup.options : others).push_back(std::move(setting));
  } while (in.accept(","));
}

}  // namespace

void read_backup(Cursor& in, bool restore, ast::Statement& statement) {
  auto& backup = statement.node.emplace<ast::Backup>();
  backup.restore = restore;
  backup.elements = read_list(in, read_element);
  accept_cluster(in, statement);
  in.expect(restore ? "FROM" : "TO");
  backup.place = read_place(in);
  if (in.accept("SETTINGS")) read_options(in, backup, statement.settings);
  backup.async = in.accept("ASYNC");
  if (!backup.async) in.accept("SYNC");
  if (in.accept("SETTINGS")) read_options(in, backup, statement.settings);
}

void read_undrop(Cursor& in, ast::Statement& statement) {
  auto& undrop = statement.node.emplace<ast::Undrop>();
  in.expect("TABLE");
  undrop.table = read_table_name(in);
  if (in.accept("UUID")) undrop.uuid = in.string("a UUID in quotes");
  accept_cluster(in, statement);
}

}  // namespace varve::sql
