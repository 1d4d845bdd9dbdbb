// Whole statements.
#include "core/text/strings.h"
#include "sql/print/writer.h"

namespace varve::sql {
namespace {

// Writes the node of `statement`, which is what it is called with.
struct BodyWriter {
  Writer& out;
  const ast::Statement& statement;

  void operator()(const ast::Query& query) const { write_query(out, query); }
  void operator()(const ast::CreateDatabase& create) const { write_create(out, create, statement.cluster); }
  void operator()(const ast::CreateTable& create) const { write_create(out, create, statement.cluster); }
  void operator()(const ast::Set& /*set*/) const { write_settings(out << "SET ", statement.settings); }
  void operator()(const ast::Use& use) const { write_name(out << "USE ", use.database); }
  void operator()(const ast::Describe& describe) const {
    write_table_source(out << "DESCRIBE TABLE ", describe.source);
  }
  void operator()(const ast::ShowCreate& show) const { write_object(out << "SHOW CREATE ", show); }
  void operator()(const ast::Exists& exists) const { write_object(out << "EXISTS ", exists); }

  template <typename Node>
  static void write_object(Writer& out, const Node& node) {
    write_table_name(out << (node.temporary ? "TEMPORARY " : "") << phrase_of(kObjectKinds, node.object) << " ",
                     node.name);
  }

  void operator()(const ast::Insert& insert) const {
    out << "INSERT INTO ";
    insert.function ? write_expression(out << "FUNCTION ", insert.function) : write_table_name(out, insert.table);
    if (!insert.columns.empty()) {
      (out << " (").list(insert.columns, write_item);
      out << ")";
    }
    if (!statement.settings.empty()) write_settings(out.line() << "SETTINGS ", statement.settings);
    insert.select ? write_query(out.line(), *insert.select) : write_name(out << " FORMAT ", insert.format);
  }

  void operator()(const ast::AlterDatabase& alter) const {
    using Kind = ast::AlterDatabase::Kind;
    write_name(out << "ALTER DATABASE ", alter.name);
    write_cluster(out, statement.cluster);
    out << " " << phrase_of(kAlterDatabaseCommands, alter.kind);
    if (alter.kind == Kind::modify_setting) write_settings(out << " ", alter.engine.settings);
    if (alter.kind == Kind::modify_engine) write_engine(out << " = ", alter.engine);
    if (alter.kind == Kind::reload_table || alter.kind == Kind::attach_table) write_name(out << " ", alter.table);
    if (alter.kind != Kind::attach_table) return;
    write_table_name(out << " FROM ", alter.from);
    out << " AT " << quote_string(alter.position) << " AS " << quote_string(alter.source_definition);
  }

  void operator()(const ast::Alter& alter) const {
    write_table_name(out << "ALTER TABLE ", alter.table);
    write_cluster(out, statement.cluster);
    const auto write_command = [](Writer& out, const ast::AlterCommand& command) {
      write_alter_command(out.line() << "(", command);
      out << ")";
    };
    out.indented([&] { out.list(alter.commands, write_command, ","); });
  }

  void operator()(const ast::Drop& drop) const {
    out << phrase_of(kDropActions, drop.action) << (drop.temporary ? " TEMPORARY " : " ")
        << phrase_of(kObjectKinds, drop.object);
    if (drop.if_exists) out << (drop.action == ast::Drop::Action::attach ? " IF NOT EXISTS" : " IF EXISTS");
    (out << (drop.if_empty ? " IF EMPTY " : " ")).list(drop.names, write_table_name);
    write_cluster(out, statement.cluster);
    out << (drop.permanently ? " PERMANENTLY" : "") << (drop.sync ? " SYNC" : "");
  }

  void operator()(const ast::Rename& rename) const {
    rename.exchange ? out << "EXCHANGE TABLES " : out << "RENAME " << phrase_of(kObjectKinds, rename.object) << " ";
    out.list(rename.pairs, [&](Writer&, const ast::Rename::Pair& pair) {
      write_table_name(out << (pair.if_exists ? "IF EXISTS " : ""), pair.from);
      write_table_name(out << (rename.exchange ? " AND " : " TO "), pair.to);
    });
    write_cluster(out, statement.cluster);
  }

  void operator()(const ast::Optimize& optimize) const {
    write_table_name(out << "OPTIMIZE TABLE ", optimize.table);
    write_cluster(out, statement.cluster);
    if (optimize.partition) write_partition(out << " ", *optimize.partition);
    out << (optimize.final ? " FINAL" : "") << (optimize.cleanup ? " CLEANUP" : "")
        << (optimize.deduplicate ? " DEDUPLICATE" : "");
    if (!optimize.deduplicate_by.empty()) (out << " BY ").list(optimize.deduplicate_by, write_expression);
  }

  void operator()(const ast::Explain& explain) const {
    out << "EXPLAIN";
    if (explain.kind != ast::Explain::Kind::plan) out << " " << phrase_of(kExplainKinds, explain.kind);
    if (!explain.options.empty()) write_settings(out << " ", explain.options);
    write_statement(out.line(), *explain.statement);
  }

  void operator()(const ast::Show& show) const {
    out << "SHOW " << (show.full ? "FULL " : "") << (show.temporary ? "TEMPORARY " : "")
        << (show.changed ? "CHANGED " : "");
    out << phrase_of(kShowKinds, show.kind);
    if (!show.from.database.empty() || !show.from.table.empty()) write_table_name(out << " FROM ", show.from);
    if (!show.like_function.empty()) {
      out << " " << phrase_of(kLikeFunctions, std::string_view(show.like_function)) << " "
          << quote_string(show.pattern);
    }
    if (show.where) write_expression(out << " WHERE ", show.where);
    if (show.limit) write_expression(out << " LIMIT ", show.limit);
  }

  void operator()(const ast::Check& check) const {
    if (check.table.table.empty()) {
      out << "CHECK ALL TABLES";
      return;
    }
    write_table_name(out << "CHECK TABLE ", check.table);
    if (check.partition) write_partition(out << " ", *check.partition);
  }

  void operator()(const ast::System& system) const {
    const bool names_replica = system.kind == ast::System::Kind::drop_replica;
    out << "SYSTEM " << phrase_of(kSystemCommands, system.kind);
    write_cluster(out, statement.cluster);
    if (names_replica) out << " " << quote_string(system.replica);
    if (system.kind == ast::System::Kind::copy_schema) out << " FROM " << quote_string(system.replica);
    if (!system.table.table.empty()) write_table_name(out << (names_replica ? " FROM TABLE " : " "), system.table);
    if (system.table.table.empty() && !system.table.database.empty())
      write_name(out << " FROM DATABASE ", system.table.database);
    if (!system.zookeeper_path.empty()) out << " FROM ZKPATH " << quote_string(system.zookeeper_path);
  }

  void operator()(const ast::KillQuery& kill) const {
    write_cluster(out << "KILL QUERY", statement.cluster);
    write_expression(out << " WHERE ", kill.where);
    out << (kill.sync ? " SYNC" : " ASYNC");
  }

  static void write_backup_element(Writer& out, const ast::Backup::Element& element) {
    using Kind = ast::Backup::Element::Kind;
    if (element.kind == Kind::all) out << "ALL";
    if (element.kind != Kind::all)
      write_table_name(out << (element.kind == Kind::table ? "TABLE " : "DATABASE "), element.name);
    if (!element.new_name.database.empty() || !element.new_name.table.empty())
      write_table_name(out << " AS ", element.new_name);
    const auto write_value = [](Writer& out, const ast::Partition& partition) {
      write_expression(out << (partition.kind == ast::Partition::Kind::id ? "ID " : ""), partition.value);
    };
    if (!element.partitions.empty()) (out << " PARTITIONS ").list(element.partitions, write_value);
    if (!element.except_databases.empty()) (out << " EXCEPT DATABASES ").list(element.except_databases, write_name);
    if (!element.except_tables.empty()) (out << " EXCEPT TABLES ").list(element.except_tables, write_table_name);
  }

  void operator()(const ast::Backup& backup) const {
    (out << (backup.restore ? "RESTORE " : "BACKUP ")).list(backup.elements, write_backup_element);
    write_cluster(out, statement.cluster);
    write_expression(out << (backup.restore ? " FROM " : " TO "), backup.place);
    if (backup.base) write_expression(out << " SETTINGS base_backup = ", backup.base);
    if (!backup.options.empty()) write_settings(out << (backup.base ? ", " : " SETTINGS "), backup.options);
    if (backup.async) out << " ASYNC";
  }

  void operator()(const ast::Undrop& undrop) const {
    write_table_name(out << "UNDROP TABLE ", undrop.table);
    if (!undrop.uuid.empty()) out << " UUID " << quote_string(undrop.uuid);
    write_cluster(out, statement.cluster);
  }
};

}  // namespace

void write_statement(Writer& out, const ast::Statement& statement) {
  std::visit(BodyWriter{out, statement}, statement.node);
  if (!statement.format.empty()) write_name(out.line() << "FORMAT ", statement.format);
  if (statement.settings.empty() || statement.as<ast::Set>() || statement.as<ast::Insert>()) return;
  write_settings(out.line() << "SETTINGS ", statement.settings);
}

void write_cluster(Writer& out, const std::string& cluster) {
  if (!cluster.empty()) write_name(out << " ON CLUSTER ", cluster);
}

}  // namespace varve::sql
