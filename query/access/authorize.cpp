#include "query/access/authorize.h"

#include "query/access/rights.h"
#include "query/access/table_access.h"
#include "query/table/tables.h"

namespace varve {
namespace {

// Nothing if it is only for server admins.
std::optional<Right> right_for(ast::AlterCommand::Kind kind) {
  using enum ast::AlterCommand::Kind;
  switch (kind) {
    case update:
    case delete_:
    case drop_partition:
    case drop_detached:
    case detach_partition:
    case attach_partition:
    case replace_partition:
    case move_partition: return Right::write;
    case add_column:
    case drop_column:
    case clear_column:
    case rename_column:
    case comment_column:
    case modify_column:
    case remove_column_property:
    case materialize_column:
    case add_index:
    case drop_index:
    case clear_index:
    case materialize_index:
    case add_constraint:
    case drop_constraint:
    case add_projection:
    case drop_projection:
    case clear_projection:
    case materialize_projection:
    case modify_order_by:
    case modify_sample_by:
    case remove_sample_by:
    case modify_ttl:
    case remove_ttl:
    case materialize_ttl:
    case modify_setting:
    case reset_setting:
    case modify_comment:
    case modify_query:
    case move_to_shard: return Right::admin;
    default: return std::nullopt;
  }
}

// For a command that names a table.
std::optional<Right> right_for(ast::System::Kind kind) {
  using enum ast::System::Kind;
  switch (kind) {
    case sync_replica:
    case flush_distributed:
    case start_distributed_sends: return Right::write;
    case stop_merges:
    case start_merges:
    case stop_ttl_merges:
    case start_ttl_merges: return Right::admin;
    default: return std::nullopt;
  }
}

class Authorizer {
 public:
  Authorizer(const QueryContext& context, bool is_on_cluster) : context_(context), is_on_cluster_(is_on_cluster) {}

  // These change only the session, or read through QueryContext::table(). KILL QUERY chooses from system.processes.
  void operator()(const ast::Query& /*query*/) const {}
  void operator()(const ast::Describe& /*describe*/) const {}
  void operator()(const ast::Show& /*show*/) const {}
  void operator()(const ast::Set& /*set*/) const {}
  void operator()(const ast::KillQuery& /*kill*/) const {}

  void operator()(const ast::Explain& explain) const { authorize(*explain.statement, context_); }
  void operator()(const ast::Use& use) const {
    require_usable_database(context_.rights.get(), *context_.snapshot, use.database);
  }
  void operator()(const ast::ShowCreate& show) const { require_visible(show.object, show.name); }

  void operator()(const ast::Exists& exists) const {
    if (!exists.temporary || exists.object == ast::ObjectKind::database) require_visible(exists.object, exists.name);
  }

  void operator()(const ast::Check& check) const {
    if (check.table.table.empty()) return require_server_admin(context_, "CHECK ALL TABLES");
    require_rows(Right::read, check.table);
  }

  void operator()(const ast::Insert& insert) const {
    if (insert.function) return require_server_admin(context_, "INSERT INTO FUNCTION");
    require_rows(Right::write, insert.table);
  }

  void operator()(const ast::Optimize& optimize) const { require_rows(Right::write, optimize.table); }

  void operator()(const ast::Alter& alter) const {
    using Kind = ast::AlterCommand::Kind;
    for (const ast::AlterCommand& command : alter.commands) {
      const std::optional<Right> right = right_for(command.kind);
      if (!right) return require_server_admin(context_, "this ALTER");
      if (command.kind == Kind::modify_query && !is_temporary(alter.table)) {
        require_admin(alter.table);  // It leaves the view's target as it is.
      } else {
        require_rows(*right, alter.table);
      }
      if (command.table)
        require_rows(command.kind == Kind::move_partition ? Right::write : Right::read, *command.table);
    }
  }

  void operator()(const ast::CreateDatabase& create) const {
    if (context_.tables.engines().find_database_engine(create.engine.name)) {
      require_server_admin(context_, "the engine " + create.engine.name);
    }
    require_right(context_, Right::admin, create.name);
  }

  // What the definition refers to is checked once it is complete: see ddl/definition_rights.h.
  void operator()(const ast::CreateTable& create) const {
    if (!create.temporary) return require_admin(create.name);
    if (!create.engine.name.empty() && create.engine.name != "Memory") {
      require_server_admin(context_, "a temporary table with an engine other than Memory");
    }
  }

  void operator()(const ast::Drop& drop) const {
    using Action = ast::Drop::Action;
    for (const ast::TableName& name : drop.names) {
      const bool is_table = drop.object != ast::ObjectKind::database;
      if (is_table && drop.action == Action::truncate) {
        require_rows(Right::write, name);
        continue;
      }
      const bool is_of_session = is_table && drop.action == Action::drop && (drop.temporary || is_temporary(name));
      if (!is_of_session || is_on_cluster_) require_admin(name);
    }
  }

  void operator()(const ast::Undrop& undrop) const { require_admin(undrop.table); }

  void operator()(const ast::Rename& rename) const {
    if (rename.object == ast::ObjectKind::database) return require_server_admin(context_, "RENAME DATABASE");
    for (const ast::Rename::Pair& pair : rename.pairs) {
      require_admin(pair.from);
      require_admin(pair.to);
    }
  }

  void operator()(const ast::System& system) const {
    const std::optional<Right> right = system.table.table.empty() ? std::nullopt : right_for(system.kind);
    if (!right) return require_server_admin(context_, "this SYSTEM command");
    require_rows(*right, system.table);
  }

  void operator()(const auto& /*any_other*/) const { require_server_admin(context_, "this statement"); }

 private:
  bool is_temporary(const ast::TableName& name) const { return !is_on_cluster_ && context_.is_temporary(name); }

  void require_visible(ast::ObjectKind object, const ast::TableName& name) const {
    if (object == ast::ObjectKind::database) return require_right(context_, Right::read, name.database);
    require_readable(context_, name);
  }

  void require_rows(Right right, const ast::TableName& name) const {
    if (!is_temporary(name)) require_table(context_, right, name);
  }

  void require_admin(const ast::TableName& name) const {
    require_right(context_, Right::admin, context_.database_of(name));
    require_readable(context_, {context_.database_of(name), name.table});
  }

  const QueryContext& context_;
  const bool is_on_cluster_;
};

}  // namespace

void authorize(const ast::Statement& statement, const QueryContext& context) {
  if (!is_server_admin(context)) std::visit(Authorizer(context, !statement.cluster.empty()), statement.node);
}

}  // namespace varve
