// query/table/committer.h: the last step of an INSERT, in which all that it staged appears at once or not at all.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "query/table/table.h"
#include "storage/catalog/data_file.h"
#include "storage/part/partition.h"

namespace varve {

struct StagedPart {
  std::string partition;  // Its id.
  DataFilePtr file;       // Synced. Removed from disk if it is let go uncommitted.
};

// What one statement has for one table.
struct StagedRows {
  TablePtr table;
  TableId table_id;
  RandomId attempt;               // The statement's, for the footers of its parts.
  DefinitionPtr definition;       // Under which the rows were made. The table may have been altered since.
  std::vector<StagedPart> parts;  // In the order of their rows.
  std::vector<Chunk> chunks;      // Of a table that lives in memory.

  // In place of parts, while the rows are few enough to share parts with other statements. A committer gets none.
  std::vector<PartitionRows> kept;
};

// What makes an INSERT a repetition of another. Both are 32 hexadecimal digits and mean the same in every release.
struct InsertIdentity {
  std::string data;   // Hashes the supplied values before defaults, however they were cut up; or a SELECT's text.
  std::string token;  // Hashes insert_deduplication_token. Empty without one.
};

// One of several statements whose rows are in the same parts.
struct Sharer {
  std::optional<InsertIdentity> identity;
  std::vector<std::string> partitions;  // Of its own rows in the first table. Sorted, each once.
};

struct StagedInsert {
  RandomId attempt;
  std::vector<StagedRows> tables;  // The statement's own table and those that its views fill, each once.

  // The listed views that are taken care of. If a table lists another, the committer throws METADATA_MISMATCH.
  std::set<std::string> listings;

  // Set if insert_deduplicate is on, and either there is a token or the table deduplicates and the rows came as data.
  // The first table keeps it.
  std::optional<InsertIdentity> identity;

  // In place of `identity`, if this stands for several statements. In the order of their rows, and no two alike.
  std::vector<Sharer> sharers;
};

struct CommitOutcome {
  bool deduplicated = false;  // An earlier INSERT stored these rows, so this one stored nothing.
  size_t copies = 1;

  // The positions of the sharers whose identities the table knows. If there are any, nothing was stored.
  std::vector<size_t> known_sharers;
};

// If any table of a statement has a committer, the first one commits for all. For each table that has none, it adds the
// parts to the record that makes the rows visible. It applies the context's ddl_coordination with them.
class Committer {
 public:
  virtual ~Committer() = default;
  virtual CommitOutcome commit(StagedInsert insert, const QueryContext& context) = 0;

  // Whether commit() can take sharers that have identities.
  virtual bool takes_sharers() const { return false; }
};

}  // namespace varve
