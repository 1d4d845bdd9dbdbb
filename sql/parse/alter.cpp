// ALTER TABLE, and the statements that are short for one.
#include <charconv>
#include <utility>

#include "core/text/strings.h"
#include "sql/parse/grammar.h"

namespace varve::sql {
namespace {

using Kind = ast::AlterCommand::Kind;

ast::Partition read_partition(Cursor& in) {
  if (auto partition = accept_partition(in)) return *std::move(partition);
  in.fail();
}

void accept_in_partition(Cursor& in, ast::AlterCommand& command) {
  if (in.accept("IN")) command.partition = read_partition(in);
}

void accept_position(Cursor& in, ast::AlterCommand& command) {
  command.first = in.accept("FIRST");
  if (!command.first && in.accept("AFTER")) command.after = read_dotted_name(in, "a name");
}

void read_target(Cursor& in, ast::AlterCommand& command) {
  command.if_exists = in.accept("IF EXISTS");
  command.name = read_dotted_name(in, "a name");
}

void read_modify_column(Cursor& in, ast::AlterCommand& command) {
  read_target(in, command);
  in.refuse_any({"MODIFY SETTING", "RESET SETTING", "ADD ENUM VALUES"}, "MODIFY COLUMN ... ");
  if (in.accept("REMOVE")) {
    if (!in.at_any({"DEFAULT", "MATERIALIZED", "ALIAS", "CODEC", "COMMENT", "TTL", "SETTINGS"})) {
      in.fail("DEFAULT, MATERIALIZED, ALIAS, CODEC, COMMENT, TTL or SETTINGS");
    }
    command.kind = Kind::remove_column_property;
    command.text = to_upper(in.take().text);
    return;
  }
  in.accept("TYPE");
  command.column.name = std::exchange(command.name, "");
  read_column_properties(in, command.column);
  accept_position(in, command);
}

void read_addition(Cursor& in, ast::AlterCommand& command) {
  command.if_exists = in.accept("IF NOT EXISTS");
  if (command.kind == Kind::add_column) command.column = read_column_definition(in);
  if (command.kind == Kind::add_index) command.index = read_index(in, in.name("the name of an index"));
  if (command.kind == Kind::add_constraint) command.constraint = read_constraint(in);
  if (command.kind == Kind::add_projection) command.projection = read_projection(in);
  accept_position(in, command);
}

// What follows the table, or the word UPDATE or DELETE of an ALTER.
void read_mutation(Cursor& in, ast::AlterCommand& command) {
  if (command.kind == Kind::update) command.assignments = read_assignments(in);
  accept_in_partition(in, command);
  in.expect("WHERE");
  command.expression = read_expression(in);
}

uint32_t read_shard_number(Cursor& in) {
  const std::string_view digits = in.peek().text;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) in.fail("the number of a shard");
  in.take();
  return number;
}

void read_shard_move(Cursor& in, ast::AlterCommand& command) {
  command.kind = Kind::move_to_shard;
  command.from_shard = read_shard_number(in);
  in.expect("TO SHARD");
  command.to_shard = read_shard_number(in);
}

void read_partition_command(Cursor& in, ast::AlterCommand& command) {
  command.partition = read_partition(in);
  if (command.kind == Kind::move_partition) {
    if (in.accept("FROM SHARD")) return read_shard_move(in, command);
    if (in.at("TO SHARD")) in.refuse("MOVE ... TO SHARD without FROM SHARD");
    in.refuse_any({"TO DISK", "TO VOLUME"}, "MOVE ... ");
    in.expect("TO TABLE");
  } else if (command.kind == Kind::replace_partition) {
    in.expect("FROM");
  } else if (command.kind != Kind::attach_partition || !in.accept("FROM")) {
    return;
  }
  command.table = read_table_name(in);
}

void read_operands(Cursor& in, ast::AlterCommand& command) {
  switch (command.kind) {
    case Kind::add_column:
    case Kind::add_index:
    case Kind::add_constraint:
    case Kind::add_projection: return read_addition(in, command);
    case Kind::drop_column:
    case Kind::drop_index:
    case Kind::drop_constraint:
    case Kind::drop_projection: return read_target(in, command);
    case Kind::clear_column:
    case Kind::clear_index:
    case Kind::clear_projection:
    case Kind::materialize_column:
    case Kind::materialize_index:
    case Kind::materialize_projection: read_target(in, command); return accept_in_partition(in, command);
    case Kind::rename_column:
      read_target(in, command);
      in.expect("TO");
      command.text = read_dotted_name(in, "a column name");
      return;
    case Kind::comment_column: read_target(in, command); [[fallthrough]];
    case Kind::modify_comment: command.text = in.string("a comment in quotes"); return;
    case Kind::modify_column:
    case Kind::remove_column_property: return read_modify_column(in, command);
    case Kind::modify_order_by:
    case Kind::modify_sample_by: command.expression = read_expression(in); return;
    case Kind::remove_sample_by:
    case Kind::remove_ttl: return;
    case Kind::modify_ttl: command.ttl = read_ttl(in); return;
    case Kind::materialize_ttl: return accept_in_partition(in, command);
    case Kind::modify_setting: command.settings = read_settings(in); return;
    case Kind::reset_setting: do { command.settings.push_back({in.name("the name of a setting"), {}});
      } while (accept_comma_within_command(in));
      return;
    case Kind::modify_query: command.query = read_query(in); return;
    case Kind::update:
    case Kind::delete_: return read_mutation(in, command);
    case Kind::drop_partition:
    case Kind::drop_detached:
    case Kind::detach_partition:
    case Kind::attach_partition:
    case Kind::replace_partition:
    case Kind::move_partition:
    case Kind::move_to_shard: return read_partition_command(in, command);
  }
}

ast::AlterCommand read_command(Cursor& in) {
  const bool in_brackets = in.accept("(");
  in.refuse_any({"FREEZE", "UNFREEZE", "FETCH", "FORGET PARTITION", "APPLY DELETED MASK", "APPLY PATCHES",
                 "REWRITE PARTS", "ADD STATISTICS", "DROP STATISTICS", "MODIFY STATISTICS", "CLEAR STATISTICS",
                 "MATERIALIZE STATISTICS", "MODIFY REFRESH", "MODIFY DEFINER", "MODIFY SQL SECURITY"},
                "ALTER TABLE ... ");
  ast::AlterCommand command;
  command.kind = in.expect(kAlterCommands);
  read_operands(in, command);
  if (in_brackets) in.expect(")");
  return command;
}

ast::Alter& read_altered_table(Cursor& in, ast::Statement& statement) {
  auto& alter = statement.node.emplace<ast::Alter>();
  alter.table = read_table_name(in);
  accept_cluster(in, statement);
  return alter;
}

}  // namespace

void read_alter(Cursor& in, ast::Statement& statement) {
  if (in.accept("DATABASE")) return read_alter_database(in, statement);
  in.refuse_any({"ROW POLICY", "POLICY", "QUOTA", "SETTINGS PROFILE", "NAMED COLLECTION"}, "ALTER ");
  in.accept("TEMPORARY");
  in.expect("TABLE");
  ast::Alter& alter = read_altered_table(in, statement);
  alter.commands = read_list(in, read_command);
}

void read_delete(Cursor& in, ast::Statement& statement) {
  ast::AlterCommand& command = read_altered_table(in, statement).commands.emplace_back();
  command.kind = Kind::delete_;
  read_mutation(in, command);
}

void read_update(Cursor& in, ast::Statement& statement) {
  ast::AlterCommand& command = read_altered_table(in, statement).commands.emplace_back();
  command.kind = Kind::update;
  in.expect("SET");
  read_mutation(in, command);
}

void read_create_index(Cursor& in, ast::Statement& statement) {
  ast::AlterCommand command;
  command.kind = Kind::add_index;
  command.if_exists = in.accept("IF NOT EXISTS");
  std::string name = in.name("the name of an index");
  in.expect("ON");
  ast::Alter& alter = read_altered_table(in, statement);
  command.index = read_index(in, std::move(name));
  alter.commands.push_back(std::move(command));
}

void read_drop_index(Cursor& in, ast::Statement& statement) {
  ast::AlterCommand command;
  command.kind = Kind::drop_index;
  read_target(in, command);
  in.expect("ON");
  read_altered_table(in, statement).commands.push_back(std::move(command));
}

std::optional<ast::Partition> accept_partition(Cursor& in) {
  using PartitionKind = ast::Partition::Kind;
  if (in.accept("PART"))
    return ast::Partition{PartitionKind::part, ast::make_literal(in.string("a part's name in quotes"))};
  if (!in.accept("PARTITION")) return std::nullopt;
  if (in.accept("ALL")) return ast::Partition{PartitionKind::all, nullptr};
  if (in.accept("ID"))
    return ast::Partition{PartitionKind::id, ast::make_literal(in.string("a partition's id in quotes"))};
  return ast::Partition{PartitionKind::value, read_expression(in)};
}

std::vector<ast::Assignment> read_assignments(Cursor& in) {
  std::vector<ast::Assignment> assignments;
  do {
    std::string column = read_dotted_name(in, "a column name");
    in.expect("=");
    assignments.push_back({std::move(column), read_expression(in)});
  } while (in.at(",") && in.at_any({"=", "."}, 2) && in.accept(","));
  return assignments;
}

bool accept_comma_within_command(Cursor& in) {
  if (!in.at(",")) return in.accept(",");
  for (const auto& command : kAlterCommands) {
    if (in.at(command.phrase, 1) && in.at_name(2)) return false;
  }
  return in.accept(",");
}

}  // namespace varve::sql
