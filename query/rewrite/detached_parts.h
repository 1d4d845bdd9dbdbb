// query/rewrite/detached_parts.h: the parts that DETACH has set aside. They are entries of the table in the journal.
//
// A detached part keeps its name, which no other part of the table ever has, and the definition that it was last read
// under, so that it can be attached after any ALTER.
#pragma once

#include <string>
#include <vector>

#include "storage/catalog/catalog.h"

namespace varve {

struct DetachedPart : ActivePart {
  int64_t time = 0;  // When it was detached, in seconds since 1970.
  std::string definition;
};

std::vector<DetachedPart> list_detached_parts(const Catalog& catalog, TableId table);  // Sorted by name.
void put_detached_part(Transaction& record, TableId table, const DetachedPart& part);
void erase_detached_part(Transaction& record, TableId table, const PartName& name);

}  // namespace varve
