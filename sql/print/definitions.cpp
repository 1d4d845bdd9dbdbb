// CREATE, and the commands of ALTER.
#include "core/text/strings.h"
#include "sql/print/writer.h"

namespace varve::sql {
namespace {

using Kind = ast::AlterCommand::Kind;

void write_codecs(Writer& out, const ast::Expressions& codecs) {
  (out << " CODEC(").list(codecs, write_item);
  out << ")";
}

void write_index(Writer& out, const ast::IndexDefinition& index) {
  write_expression(out << backquote_if_needed(index.name) << " ", index.expression);
  write_expression(out << " TYPE ", index.type);
  out << " GRANULARITY " << std::to_string(index.granularity);
}

void write_constraint(Writer& out, const ast::ConstraintDefinition& constraint) {
  write_name(out, constraint.name);
  write_expression(out << (constraint.assumed ? " ASSUME " : " CHECK "), constraint.condition);
}

void write_projection(Writer& out, const ast::ProjectionDefinition& projection) {
  write_name(out, projection.name);
  write_subquery(out.line(), *projection.query);
}

void write_assignment(Writer& out, const ast::Assignment& assignment) {
  write_expression(out << backquote_if_needed(assignment.column) << " = ", assignment.value);
}

void write_ttl_rule(Writer& out, const ast::TtlRule& rule) {
  using Action = ast::TtlRule::Action;
  write_expression(out, rule.deadline);
  if (rule.action == Action::to_disk) out << " TO DISK " << quote_string(rule.destination);
  if (rule.action == Action::to_volume) out << " TO VOLUME " << quote_string(rule.destination);
  if (rule.action == Action::recompress) write_codecs(out << " RECOMPRESS", rule.codecs);
  if (rule.action == Action::group_by) (out << " GROUP BY ").list(rule.group_by, write_expression);
  if (!rule.assignments.empty()) (out << " SET ").list(rule.assignments, write_assignment);
  if (rule.where) write_expression(out << " WHERE ", rule.where);
}

void write_elements(Writer& out, const ast::CreateTable& create) {
  bool first = true;
  const auto write_all = [&](std::string_view keyword, const auto& elements, auto write) {
    for (const auto& element : elements) {
      if (!first) (out << ",").line();
      first = false;
      write(out << keyword, element);
    }
  };
  write_all("", create.columns, write_column);
  write_all("INDEX ", create.indexes, write_index);
  write_all("CONSTRAINT ", create.constraints, write_constraint);
  write_all("PROJECTION ", create.projections, write_projection);
}

void write_engine_clause(Writer& out, const ast::Engine& engine) {
  if (!engine.name.empty()) out.line() << "ENGINE = ";
  write_engine(out, engine);
}

void write_comment(Writer& out, const std::string& comment) {
  if (!comment.empty()) out.line() << "COMMENT " << quote_string(comment);
}

bool adds(Kind kind) {
  return kind == Kind::add_column || kind == Kind::add_index || kind == Kind::add_constraint ||
         kind == Kind::add_projection;
}

bool acts_on_partition(Kind kind) { return kind >= Kind::drop_partition; }

// What only one kind of command has.
void write_operands(Writer& out, const ast::AlterCommand& command) {
  switch (command.kind) {
    case Kind::add_column:
    case Kind::modify_column: return write_column(out << " ", command.column);
    case Kind::add_index: return write_index(out << " ", command.index);
    case Kind::add_constraint: return write_constraint(out << " ", command.constraint);
    case Kind::add_projection: return write_projection(out << " ", command.projection);
    case Kind::rename_column: return write_name(out << " TO ", command.text);
    case Kind::comment_column:
    case Kind::modify_comment: out << " " << quote_string(command.text); return;
    case Kind::remove_column_property: out << " REMOVE " << command.text; return;
    case Kind::modify_order_by:
    case Kind::modify_sample_by: return write_expression(out << " ", command.expression);
    case Kind::modify_ttl: return (out << " ").list(command.ttl, write_ttl_rule);
    case Kind::modify_setting: return write_settings(out << " ", command.settings);
    case Kind::reset_setting:
      return (out << " ").list(command.settings, [](Writer& out, const auto& setting) {
        write_name(out, setting.name);
      });
    case Kind::modify_query: return write_query(out << " ", *command.query);
    case Kind::update: return (out << " ").list(command.assignments, write_assignment);
    default: return;
  }
}

}  // namespace

void write_column(Writer& out, const ast::ColumnDefinition& column) {
  out << backquote(column.name);
  if (column.type) write_type(out << " ", *column.type);
  if (column.default_kind != ast::DefaultKind::none) out << " " << phrase_of(kDefaultKinds, column.default_kind);
  if (column.default_value) write_expression(out << " ", column.default_value);
  if (column.comment) out << " COMMENT " << quote_string(*column.comment);
  if (!column.codecs.empty()) write_codecs(out, column.codecs);
  if (column.ttl) write_expression(out << " TTL ", column.ttl);
  if (column.settings.empty()) return;
  write_settings(out << " SETTINGS (", column.settings);
  out << ")";
}

void write_engine(Writer& out, const ast::Engine& engine) {
  if (!engine.name.empty()) write_name(out, engine.name);
  if (!engine.arguments.empty()) {
    (out << "(").list(engine.arguments, write_item);
    out << ")";
  }
  if (engine.partition_by) write_expression(out.line() << "PARTITION BY ", engine.partition_by);
  if (engine.primary_key) write_expression(out.line() << "PRIMARY KEY ", engine.primary_key);
  if (engine.order_by) write_expression(out.line() << "ORDER BY ", engine.order_by);
  if (engine.sample_by) write_expression(out.line() << "SAMPLE BY ", engine.sample_by);
  if (!engine.ttl.empty()) (out.line() << "TTL ").list(engine.ttl, write_ttl_rule);
  if (!engine.settings.empty()) write_settings(out.line() << "SETTINGS ", engine.settings);
}

void write_create(Writer& out, const ast::CreateTable& create, const std::string& cluster) {
  using Mode = ast::CreateTable::Mode;
  out << (create.mode == Mode::replace      ? "REPLACE "
          : create.mode == Mode::or_replace ? "CREATE OR REPLACE "
                                            : "CREATE ");
  out << (create.temporary ? "TEMPORARY " : "") << phrase_of(kTableKinds, create.kind);
  write_table_name(out << (create.mode == Mode::if_not_exists ? " IF NOT EXISTS " : " "), create.name);
  if (!create.uuid.empty()) out << " UUID " << quote_string(create.uuid);
  write_cluster(out, cluster);
  if (create.to) write_table_name(out << " TO ", *create.to);
  if (!create.columns.empty()) out.line().block([&] { write_elements(out, create); });
  if (create.as_table) write_table_name(out << " AS ", *create.as_table);
  if (create.as_function) write_expression(out << " AS ", create.as_function);
  write_engine_clause(out, create.engine);
  if (create.populate) out.line() << "POPULATE";
  write_comment(out, create.comment);
  if (create.as_select) write_query(out.line() << (create.empty ? "EMPTY AS " : "AS "), *create.as_select);
}

void write_create(Writer& out, const ast::CreateDatabase& create, const std::string& cluster) {
  write_name(out << (create.if_not_exists ? "CREATE DATABASE IF NOT EXISTS " : "CREATE DATABASE "), create.name);
  write_cluster(out, cluster);
  write_engine_clause(out, create.engine);
  write_comment(out, create.comment);
}

void write_alter_command(Writer& out, const ast::AlterCommand& command) {
  out << phrase_of(kAlterCommands, command.kind);
  if (command.if_exists) out << (adds(command.kind) ? " IF NOT EXISTS" : " IF EXISTS");
  if (!command.name.empty()) write_name(out << " ", command.name);
  write_operands(out, command);
  if (command.first) out << " FIRST";
  if (!command.after.empty()) write_name(out << " AFTER ", command.after);
  if (command.partition) write_partition(out << (acts_on_partition(command.kind) ? " " : " IN "), *command.partition);
  if (command.table)
    write_table_name(out << (command.kind == Kind::move_partition ? " TO TABLE " : " FROM "), *command.table);
  if (command.kind == Kind::move_to_shard)
    out << " FROM SHARD " << std::to_string(command.from_shard) << " TO SHARD " << std::to_string(command.to_shard);
  if (command.kind == Kind::update || command.kind == Kind::delete_)
    write_expression(out << " WHERE ", command.expression);
}

void write_partition(Writer& out, const ast::Partition& partition) {
  switch (partition.kind) {
    case ast::Partition::Kind::value: return write_expression(out << "PARTITION ", partition.value);
    case ast::Partition::Kind::id: return write_expression(out << "PARTITION ID ", partition.value);
    case ast::Partition::Kind::part: return write_expression(out << "PART ", partition.value);
    case ast::Partition::Kind::all: out << "PARTITION ALL";
  }
}

}  // namespace varve::sql
