// backup/restored_table.h: one table of a backup, whose files are on this server by now, and how its rows go in.
//
// They are added as ATTACH PARTITION adds parts: in one commit, on all replicas, and past the materialized views.
#pragma once

#include <vector>

#include "backup/job.h"

namespace varve::backup {

struct RestoredTable {
  bool has_rows() const { return !parts.empty() || !chunks.empty(); }

  // Whether the record that creates the table can add its parts too.
  bool is_created_with_rows() const;

  QualifiedName name;
  TableDefinition definition;
  bool was_followed = false;      // Its parts have old versions and deletions, which an ordinary table would show.
  std::vector<ActivePart> parts;  // Sorted by name.
  std::vector<Chunk> chunks;      // Of a Memory table.
};

// Throws CANNOT_RESTORE_TABLE unless the table that has the name already can stand for the one in the backup.
void require_fit(const RestoredTable& restored, bool brings_rows, const Request& request, const QueryContext& context);

// To the table that has the name in the context's snapshot.
void add_restored_rows(RestoredTable& restored, const Request& request, const QueryContext& context);

}  // namespace varve::backup
