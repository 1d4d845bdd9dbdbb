// replication/log/entry.h: one commit of a replicated table, and the text that stands for it in the log.
//
//   format version: 1
//   create_time: 2020-08-07 14:33:28          In UTC.
//   source replica: server1
//   block_id: 5f0c...                         Empty unless a retry is to be recognized.
//   get                                       Or another kind. docs/replication.md shows each.
//   202008_0_0_0
//   file: 412 9e3779b97f4a7c15                For each part, its bytes and its checksum.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/catalog/part_name.h"

namespace varve {

inline constexpr int kLogFormatVersion = 1;
inline constexpr int kSharedEntryFormatVersion = 2;  // Of an insert that has sharers.
inline constexpr int kLostEntryFormatVersion = 2;    // Of a `lost` entry. Older releases read all the others.

struct SharedSchema {
  uint64_t version = 0;
  std::string definition;

  bool operator==(const SharedSchema&) const = default;
};

struct LogPart {
  PartName name;

  // Replicas agree on the rows of a merged part and not on its bytes. Its size is that of its sources, and it has no
  // checksum. A rewritten part has that of the file which the rewrite added.
  uint64_t bytes = 0;
  uint64_t checksum = 0;

  bool is_inserted() const { return name.level == 0; }
  bool is_rewritten() const { return name.level > 0 && checksum != 0; }
  bool operator==(const LogPart&) const = default;
};

// An entry of another table's log that the same transaction wrote. A server shows the rows of both together.
struct Sibling {
  std::string root;
  std::string table_id;
  uint64_t index = 0;

  bool operator==(const Sibling&) const = default;
};

// How the retry of one INSERT is recognized, where several share the parts of an entry.
struct SharerIdentity {
  std::string block_id;
  std::string data_hash;                // Empty without a token.
  std::vector<std::string> partitions;  // Of its own rows. Sorted, each once.

  bool has_token() const { return !data_hash.empty(); }
  bool operator==(const SharerIdentity&) const = default;
};

// Stored in the journal, so new kinds go at the end. `adopt` is never logged: only a replica's own queue has it.
enum class EntryKind : uint8_t { insert, merge, truncate, alter, adopt, rewrite, lost };

struct LogEntry {
  EntryKind kind = EntryKind::insert;
  int64_t create_time = 0;  // Seconds since 1970.
  std::string source_replica;

  // Of an insert. With a deduplication token, `block_id` hashes the token and `data_hash` the rows.
  std::string block_id;
  std::string data_hash;
  std::vector<SharerIdentity> sharers;  // In place of those two, if it holds the rows of several INSERTs.
  std::vector<LogPart> parts;
  std::vector<std::string> chunks;  // If there are any, the text names them in place of the parts. See chunks.h.
  std::vector<Sibling> siblings;    // The first entry of a statement names all the others, and they name the first.

  std::vector<PartName> sources;  // Of a merge, in order; or all that a rewrite replaces or removes.
  int64_t ttl_time = 0;           // Of a merge, which leaves out what expires up to then. Zero applies no TTL.

  uint64_t schema_version = 0;  // That a merge works under, or that an alter makes.
  std::string definition;       // Of an alter, and of a rewrite that is one too.

  // Of a rewrite, which also has `parts`: some take the place of a source, one level higher, and others are new.
  std::vector<std::string> commands;   // One line each.
  std::vector<std::string> forgotten;  // Partitions whose earlier INSERTs may be stored again.
  std::vector<PartName> detached;      // Sources that each replica sets aside.
  std::vector<PartName> undetached;    // Detached parts that each replica lets go.
  bool changes_layout = false;         // INSERTs that were prepared under an older schema cannot follow it.

  // Of a loss. Its `sources` are the parts that nobody can give, and its `parts` hold what survives of them.
  std::vector<PartName> lost;               // The inserted or rewritten parts that are gone.
  std::vector<uint64_t> forgotten_inserts;  // The indexes of the INSERTs that may be stored again.

  bool operator==(const LogEntry&) const = default;
};

// The part that a rewritten part took the place of.
PartName name_before_rewrite(PartName name);

// "get", "merge", and so on.
std::string_view entry_kind_name(EntryKind kind);

std::string entry_to_text(const LogEntry& entry);
LogEntry entry_from_text(std::string_view text);  // Throws CORRUPTED_DATA.

}  // namespace varve
