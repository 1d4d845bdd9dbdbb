// query/rewrite/mutation_list.h: the last statements that changed a table's rows, for system.mutations.
//
// One is listed by the record that shows its effect, so none is ever listed that is unfinished or has failed.
#pragma once

#include <string>
#include <vector>

#include "storage/catalog/catalog.h"

namespace varve {

struct Mutation {
  uint64_t number = 0;  // Grows with each one.
  int64_t create_time = 0;
  std::vector<std::string> commands;
};

std::vector<Mutation> list_mutations(const Catalog& catalog, TableId table);  // Oldest first.

// Has `record` list `mutation`, and forget the oldest beyond the last hundred. Does nothing if it has no commands.
void note_mutation(const Catalog& catalog, TableId table, const Mutation& mutation, Transaction& record);

}  // namespace varve
