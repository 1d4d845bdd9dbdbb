// migrate/load/transfer.h: moves the rows of some inputs into a table, several pieces at a time.
//
// Each thread in turn cuts a piece from an input that no other is reading, and sends it. So one large file keeps all of
// them busy, as many small ones do, and memory is about one piece for each thread.
#pragma once

#include "migrate/load/checkpoint.h"
#include "migrate/load/options.h"
#include "migrate/load/source.h"
#include "migrate/load/target.h"

namespace varve::load {

struct Tally {
  uint64_t rows = 0;  // That this run added.
  uint64_t rows_stored_before = 0;
  uint64_t rejected_rows = 0;  // Also by earlier runs.
};

// Skips what `checkpoint` has as stored. After a failure or Ctrl-C it starts no more pieces, and throws.
Tally transfer(const std::vector<Input>& inputs, const Target& target, Checkpoint& checkpoint, const Options& options);

// The INSERTs of a run that was killed may outlive it.
void wait_for_earlier_inserts(Client& client, const CheckpointState& state);

}  // namespace varve::load
