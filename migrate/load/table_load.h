// migrate/load/table_load.h: loads one source into one table, from creating it to the last commit.
#pragma once

#include <optional>

#include "migrate/load/transfer.h"

namespace varve::load {

// What is known when a run begins.
struct History {
  uint64_t recorded_rows = 0;          // That the checkpoint has as stored, from any input.
  uint64_t rows_of_these_inputs = 0;   // Those of them that this run would skip.
  std::optional<uint64_t> table_rows;  // Nothing for a table that keeps none.
  bool keeps_every_row = false;
  bool is_same_table = true;  // False on another replica, or on a table that was made again at its path.
};

enum class Verdict { continue_earlier_runs, start_over, rows_are_missing, table_is_another };

Verdict judge_history(const History& history);

struct Outcome {
  std::string table;
  Tally tally;
  size_t replaced_partitions = 0;
};

// Tells on standard error what it creates and decides.
Outcome load_table(const Source& source, const Options& options);

}  // namespace varve::load
