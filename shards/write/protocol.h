// shards/write/protocol.h: what the node that got an INSERT, its initiator, says to a replica that is to store a share.
//
//   initiator                         replica
//   Opening                           Readiness
//   rows ... end_of_batch, repeated   (stages each batch where no query looks)
//   prepare                           an empty message, once all is staged and checked
//   commit                            CommitOutcome
//
// A call that ends before `commit` stores nothing. The Opening carries the version, in its RemoteStatement.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "query/table/committer.h"
#include "shards/remote_statement.h"

namespace varve {
class PeerStream;
}

namespace varve::shards {

inline constexpr std::string_view kInsertPath = "/shard/insert";

struct SentColumn {
  std::string name;
  Type type;
  std::string materialized_by;  // The SQL by which the initiator has computed it. Empty for an ordinary column.
};

struct Opening {
  static Opening decode(std::string_view message);
  std::string encode() const;

  RemoteStatement statement;
  ast::TableName table;
  std::vector<SentColumn> columns;

  // The rows come from the same table on another shard. They have all its stored columns, and its views have seen them.
  bool is_move = false;
};

// How the other replicas of a shard come by the rows.
enum class Spread : uint8_t {
  replicated,  // By themselves.
  separate,    // Each must be sent them.
  mixed,       // Each must be sent them, but then a view would fill a replicated table once for each.
};

struct Readiness {
  static Readiness decode(std::string_view message);
  std::string encode() const;

  Spread spread = Spread::replicated;
  bool is_writable = false;   // At this moment.
  bool deduplicates = false;  // Even without a token.
};

// What a message after the Opening is.
enum class Step : uint8_t { rows, end_of_batch, prepare, commit };

// Such a message starts with this many bytes, so that the images of chunks may follow.
inline constexpr size_t kStepBytes = 16;

std::string start_message(Step step);
Step step_of(std::string_view message);

std::string encode_commit(const std::optional<InsertIdentity>& identity);
std::optional<InsertIdentity> decode_commit(std::string_view message);

std::string encode_outcome(const CommitOutcome& outcome);
CommitOutcome decode_outcome(std::string_view message);

// Throws PeerFailure if the other side has no more to say.
std::string receive_next(PeerStream& stream);

}  // namespace varve::shards
