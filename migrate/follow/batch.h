// migrate/follow/batch.h: the rows that a stream has decoded since its last commit, for all its tables.
//
// It holds a bounded number of bytes, and the rest as staged parts. Not thread-safe.
#pragma once

#include <map>

#include "migrate/follow/staging.h"
#include "migrate/mysql/binlog/row_decoder.h"

namespace varve::follow {

class Batch {
 public:
  Batch(Tables& tables, Execution& execution) : tables_(tables), execution_(execution) {}

  // Returns the error if the event does not fit the table, whose rows in the batch are then lost.
  std::optional<Error> add(const FollowedTable& table, const mysql::TableMap& map, const mysql::RowsEvent& event,
                           uint64_t version);
  void truncate(const FollowedTable& table);

  // The changes to those tables that `state` still has. Once they are committed, call after_commit().
  Transaction finish(const State& state);
  void after_commit();

 private:
  struct TableRows {
    Staging staging;
    DefinitionPtr definition;
    std::unique_ptr<mysql::RowDecoder> decoder;
    VectorBuilder versions{TypeId::uint64};

    void end_chunk();
    void stage();
  };

  TableRows& rows_of(const FollowedTable& table);
  void stage_all();

  Tables& tables_;
  Execution& execution_;
  std::map<TableId, TableRows> rows_;
  size_t bytes_ = 0;
};

}  // namespace varve::follow
