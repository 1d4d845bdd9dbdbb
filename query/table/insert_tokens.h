// query/table/insert_tokens.h: the recent values of insert_deduplication_token of one table that is not replicated.
//
// A token is recorded by the commit that stores its rows, and is remembered for an hour or 10,000 more tokens.
// For the exception, see lasting_token.h.
//
// Thread-safe.
#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/run/clock.h"
#include "storage/catalog/catalog.h"

namespace varve {

struct InsertIdentity;
struct Sharer;

class InsertTokens {
 public:
  InsertTokens(Catalog& catalog, TableId table, Clock& clock);

  // Commits `record` with the token, or returns false if the token is known. Throws if it came with other data.
  bool commit_once(const InsertIdentity& identity, Transaction record);

  // Commits `record` with the tokens of all the sharers, unless some are known. Returns the positions of those.
  std::vector<size_t> commit_shared(std::span<const Sharer> sharers, Transaction record);

  // Commits `record`, which deletes rows, and with it forgets the tokens of all INSERTs that wrote to any of the
  // `partitions`. Nothing stands for all partitions.
  void commit_and_forget(Transaction record, const std::optional<std::set<std::string>>& partitions = {});

 private:
  struct Token {
    int64_t microseconds = 0;  // Since 1970, when it was committed.
    std::string key;
    auto operator<=>(const Token&) const = default;
  };

  // These require mutex_.
  std::optional<std::string> find_data(const std::string& token) const;  // Nothing if the token is not known.
  void commit_new(std::span<const Sharer> sharers, Transaction record);
  int64_t now() const;

  Catalog& catalog_;
  const TableId table_;
  Clock& clock_;
  std::mutex mutex_;
  std::deque<Token> passing_;  // Oldest first.
  std::deque<Token> lasting_;
};

}  // namespace varve
