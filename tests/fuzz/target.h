// tests/fuzz/target.h: one parser under libFuzzer. `./run fuzz` builds them all into one program and runs each.
//
// A parser may throw any Error but LOGICAL_ERROR. Anything else that it does wrong, the sanitizer or a limit catches.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/run/execution.h"
#include "core/vector/chunk.h"

namespace varve::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string name;
  std::function<void(std::string_view input)> parse;
  std::function<Seeds()> make_seeds;  // Inputs that `parse` takes without an error.
  bool ignores_checksums = false;     // Otherwise they would stop nearly every mutation.
};
using Targets = std::vector<Target>;

void add_dump_targets(Targets& targets);
void add_format_targets(Targets& targets);
void add_mysql_targets(Targets& targets);
void add_network_targets(Targets& targets);
void add_record_targets(Targets& targets);
void add_shard_targets(Targets& targets);
void add_sql_targets(Targets& targets);
void add_storage_targets(Targets& targets);

// Runs everything on the calling thread.
Execution& execution();

// A table with every layout of values.
const Columns& sample_columns();
Chunk sample_rows(size_t count);

}  // namespace varve::fuzz
