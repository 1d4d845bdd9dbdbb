// query/insert/insert.h: runs an INSERT. All its rows, with those of its table's materialized views, are committed
// in one step, durably, or none is.
//
// Rows are taken in batches, so memory does not grow with their number.
#pragma once

#include <cstdint>

#include "core/io/stream.h"
#include "query/table/context.h"
#include "sql/parser.h"

namespace varve {

namespace ast {
struct Insert;
}

struct InsertResult {
  uint64_t rows = 0;  // Written: none if the INSERT was deduplicated.
  size_t copies = 1;
  bool deduplicated = false;
};

// `data` is what follows VALUES or FORMAT name. An INSERT SELECT does not read it. `parameters` serve VALUES.
InsertResult run_insert(const ast::Insert& insert, InputStream& data, QueryContext& context,
                        const QueryParameters* parameters = nullptr);

// Throws unless an INSERT into `table`, which stores its rows on this server, can honour insert_deduplication_token.
void require_token_keeper(const TablePtr& table, const QueryContext& context);

}  // namespace varve
