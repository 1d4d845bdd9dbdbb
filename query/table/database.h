// query/table/database.h: a database whose engine makes and fills its tables. Statements only read them.
//
// An ordinary database has no such object. One serves from CREATE DATABASE to DROP DATABASE, and commits its changes
// with Tables::commit_for_database(). Thread-safe.
#pragma once

#include <string>
#include <string_view>

#include "query/table/context.h"
#include "sql/ast/definition.h"

namespace varve {

struct DatabaseToOpen {
  Tables& tables;
  std::string name;
};

class Database {
 public:
  virtual ~Database() = default;

  // These come before the record that they add to, and may refuse the statement by throwing. The definition is shown
  // to users and copied to the coordinator, so on_create() takes any secret out of it.
  virtual void on_create(ast::Engine& engine, Transaction& record, const QueryContext& context) = 0;
  virtual void on_drop(Transaction& record) = 0;

  // Commits context.ddl_record together with its effect.
  virtual void alter(const ast::AlterDatabase& statement, const QueryContext& context) = 0;

  // A statement has named a table that is not there. Throws if the engine knows why.
  virtual void explain_missing(std::string_view table) const = 0;

  // start() follows the CREATE's record, the server's start or a failed DROP. stop() returns when no background work
  // is left, and may come without start().
  virtual void start() = 0;
  virtual void stop() = 0;
};

}  // namespace varve
