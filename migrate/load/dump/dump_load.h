// migrate/load/dump/dump_load.h: `varve load` of a dump's folder: every table is created, loaded and verified.
//
// Rows gather in a staging table, so a table gets all of them in one commit, or none. One that fails does not keep the
// others from loading.
#pragma once

#include "formats/files/file_store.h"
#include "migrate/load/options.h"

namespace varve::load {

std::vector<Option> dump_load_options();

// Returns the exit status. `options` name no table.
int load_dump(const Location& location, const Arguments& arguments, const Options& options);

}  // namespace varve::load
