#include "ddl/node_statements.h"

#include "config/live_config.h"
#include "ddl/execute.h"
#include "ddl/healing/replica_commands.h"
#include "ddl/undrop/undrop.h"
#include "sql/ast/statement.h"

namespace varve {

void run_ddl_on(Node& node, LiveConfig& config, const ast::Statement& statement, QueryContext& context) {
  if (const auto* undrop = statement.as<ast::Undrop>()) return undrop_table(*undrop, node, context);
  using Kind = ast::System::Kind;
  const auto* system = statement.as<ast::System>();
  if (!system) return run_ddl(statement, context);
  switch (system->kind) {
    case Kind::reload_config: return config.reload();
    case Kind::restore_replica:
    case Kind::drop_replica: return run_replica_command(node, *system, context);
    default: return run_ddl(statement, context);
  }
}

}  // namespace varve
