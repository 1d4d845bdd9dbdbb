// migrate/load/dump/handover.h: gives tables to the MaterializedMySQL database that is to follow them.
#pragma once

#include "migrate/mysql/connection.h"
#include "migrate/mysql/position.h"
#include "migrate/tool/client.h"
#include "sql/ast/definition.h"

namespace varve::load {

class Handover {
 public:
  // Creates `database`, with no tables, unless it follows `source_database` already. Throws if it is any other.
  Handover(Client& client, std::string database, const std::string& source_database, const mysql::Login& source);

  bool has(const std::string& table);
  void attach(const std::string& table, const ast::TableName& loaded, const mysql::Position& position,
              const std::string& source_definition);
  void have_copied(const std::string& table);  // From the source, by the follower itself.

  bool wait_until_current();  // False if that takes minutes, or if the follower is paused.

 private:
  ast::Engine engine();
  void alter(ast::AlterDatabase statement);

  Client& client_;
  const std::string database_;
};

}  // namespace varve::load
