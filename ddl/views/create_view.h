// ddl/views/create_view.h: CREATE MATERIALIZED VIEW.
//
// The inner table comes first. The view and the rows of POPULATE are then one record of the journal.
#pragma once

#include <functional>
#include <string>

#include "query/table/context.h"
#include "sql/ast/definition.h"

namespace varve {

// A view that sees this server's INSERTs.
void create_materialized_view(const ast::CreateTable& create, const QueryContext& context);

// A view that ON CLUSTER creates between replicated tables. The source lists it, so a replica that does not have it
// yet commits no INSERT. One replica runs list_and_populate() to its end; no replica may create the view before that.
class SharedView {
 public:
  // The replication path of its source. Empty if the statement makes no such view.
  static std::string source_path(const ast::CreateTable& create, const QueryContext& context);

  // `listing` is the same on all replicas. The references outlive this object.
  SharedView(const ast::CreateTable& create, std::string listing, const QueryContext& context);

  // Commits the context's ddl_coordination with the rows, if there are any. Does nothing if `is_decided`, which it asks
  // once no other replica is at work.
  void list_and_populate(const std::function<bool()>& is_decided) const;

  // Every replica calls one of these, once it is decided whether the statement succeeded.
  void create() const;
  void abandon() const;

 private:
  const ast::CreateTable& create_;
  const std::string listing_;
  const QueryContext& context_;
};

}  // namespace varve
