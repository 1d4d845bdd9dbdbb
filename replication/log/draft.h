// replication/log/draft.h: the entries that a server would append after a state, were that state still the newest.
//
// It holds any number of inserts, or any number of merges, or one other entry. Pure: the caller appends the entries
// with a compare-and-set, which also confirms every verdict that the draft gave.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replication/log/state.h"

namespace varve {

struct PreparedPart {
  std::string partition;
  uint64_t bytes = 0;
  uint64_t checksum = 0;
};

struct PreparedInsert {
  std::vector<PreparedPart> parts;  // At least one.
  std::string data_hash;            // Empty if a repetition is to be stored again.
  std::string token_hash;           // Empty without a token.

  // In place of those two, one for each INSERT whose rows are in the parts. One without an identity has no block id.
  std::vector<SharerIdentity> sharers;

  // Where later rows replace earlier ones, writing A, B, A must end with A, so only the newest INSERT can be repeated.
  bool newest_wins = false;

  uint64_t schema_version = 0;  // Under which the parts were written.
};

// A PartSwap, with its files as the log names them.
struct PreparedRewrite {
  std::vector<PartName> sources;
  std::vector<LogPart> replacements;
  std::vector<PreparedPart> added;
  std::optional<SharedSchema> schema;
  bool changes_layout = false;
  std::vector<std::string> forgotten;
  std::vector<std::string> commands;
  std::vector<PartName> detached;
  std::vector<PartName> undetached;
};

// See EntryKind::lost.
struct PreparedLoss {
  std::vector<PartName> sources;
  std::vector<LogPart> replacements;
  std::vector<PartName> lost;
  std::vector<uint64_t> forgotten_inserts;
};

struct InsertVerdict {
  uint64_t index = 0;  // Of the entry that holds the rows.
  bool is_repetition = false;
  std::vector<size_t> known_sharers;  // Those whose identities the log knows, by position.

  bool adds_entry() const { return !is_repetition && known_sharers.empty(); }
};

class LogDraft {
 public:
  // `state` outlives the draft, and does not change while entries are added.
  LogDraft(const LogState& state, std::string replica, int64_t now);

  const LogState& state() const { return state_; }
  const std::vector<LogEntry>& entries() const { return entries_; }
  uint64_t first_index() const { return first_index_; }
  uint64_t end_index() const { return first_index_ + entries_.size(); }

  // Adds nothing for a repetition, or if a sharer may be one. Throws INCORRECT_DATA for a known token with other rows,
  // and METADATA_MISMATCH if its parts must first be converted to the present schema.
  InsertVerdict add_insert(const PreparedInsert& insert, const std::vector<std::string>& chunks = {},
                           std::vector<Sibling> siblings = {});

  // What add_insert() would answer or throw.
  InsertVerdict judge_insert(const PreparedInsert& insert) const;

  // Adds nothing if the sources are no longer neighbours. One may be the result of an earlier merge of this draft.
  void add_merge(const std::vector<PartName>& sources, int64_t ttl_time = 0);

  void add_truncate();
  void add_alter(uint64_t schema_version, std::string definition);

  // Adds an alter if only the schema changes, and nothing if nothing does. False if the rewrite does not fit the state.
  bool add_rewrite(const PreparedRewrite& rewrite, std::vector<Sibling> siblings = {});
  bool fits(const PreparedRewrite& rewrite) const;

  // Requires that the state has its sources.
  void add_loss(const PreparedLoss& loss);

 private:
  void add_new_parts(const std::vector<PreparedPart>& parts, LogEntry& entry);
  const InsertRecord* find_original(const std::string& block_id, bool only_newest) const;
  LogEntry& add(EntryKind kind);

  const LogState& state_;
  const std::string replica_;
  const int64_t now_;
  const uint64_t first_index_;
  std::vector<LogEntry> entries_;
  std::map<std::string, uint64_t> next_blocks_;
  RecentInserts inserts_;
  uint64_t last_insert_;
  std::optional<LogParts> parts_;  // As the draft's merges leave them.
};

}  // namespace varve
