// ddl/views/pending_view.h: keeps a view and the rows of its POPULATE together when those go to a replicated table.
//
// The rows are then committed by the coordinator, and the view by the journal. So the view is first noted in the
// journal, and the rows' transaction also creates a marker. If the statement does not get to its end, the marker
// decides later whether the view is created.
#pragma once

#include <string>

#include "query/table/tables.h"
#include "replication/coordinator/coordinator.h"

namespace varve {

class PendingView {
 public:
  // The context outlives it.
  PendingView(QualifiedName name, const TableDefinition& definition, ast::CreateTable::Mode mode,
              const QueryContext& context);
  ~PendingView();  // Leaves a view that was noted and not created to settle_pending_views().
  PendingView(const PendingView&) = delete;
  PendingView& operator=(const PendingView&) = delete;

  ZnodeOps companions() const;  // For the rows' transaction.
  void note();                  // At the latest just before it.

  // Commits the view with the context's ddl_record and `rows`.
  void create(const Transaction& rows);

 private:
  const QualifiedName name_;
  const TableDefinition& definition_;
  const ast::CreateTable::Mode mode_;
  const QueryContext& context_;
  const std::string id_ = RandomId::generate().text();
  bool is_noted_ = false;
};

// At the start, when no statement is running.
void abandon_pending_views(Catalog& catalog);
bool has_unsettled_views(const Catalog& catalog);

// Creates the abandoned views whose rows were committed, and makes sure that the rows of the others never are.
Task<> settle_pending_views(Coordinator& coordinator, const QueryContext& context);

}  // namespace varve
