// query/insert/forwarder.h: a table that stores no rows, and hands those of an INSERT on to other servers.
//
// Their commits are not one with any commit here, so a materialized view can neither follow such a table nor fill it.
#pragma once

#include <optional>
#include <vector>

#include "formats/format.h"
#include "query/insert/insert.h"
#include "query/table/committer.h"

namespace varve {

struct ForwardedInsert {
  DefinitionPtr definition;
  std::vector<size_t> supplied;  // Positions in the definition.
  FormatReader& rows;            // Of those columns, as the statement gives them.
  bool is_select = false;

  // Set if a repetition may have to be recognized. Unless `is_select`, the hash of the data is still to come.
  std::optional<InsertIdentity> identity;
};

// A second base of such a Table, whose stage() is never called.
class InsertForwarder {
 public:
  virtual ~InsertForwarder() = default;
  virtual InsertResult forward(const ForwardedInsert& insert, const QueryContext& context) const = 0;
};

inline const InsertForwarder* as_forwarder(const Table* table) { return dynamic_cast<const InsertForwarder*>(table); }

// For the source and the target of a materialized view.
inline void require_local_rows(const Table& table) {
  if (!as_forwarder(&table)) return;
  throw Error(ErrorCode::NOT_IMPLEMENTED,
              "A materialized view that reads or fills a Distributed table is not implemented. Create the view ON "
              "CLUSTER between the local tables, and read its target through another Distributed table.");
}

}  // namespace varve
