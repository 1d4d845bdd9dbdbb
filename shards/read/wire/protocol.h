// shards/read/wire/protocol.h: what a node asks of a shard, and how the answer comes back.
//
// A call is one Request, and then any number of parcels. Every answer is rows, whatever the question.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/vector/chunk.h"
#include "shards/remote_statement.h"
#include "sql/ast/select.h"

namespace varve::shards {

inline constexpr std::string_view kReadPath = "/shards/read";

// What a replica must hold before it answers. Otherwise it refuses with ALL_REPLICAS_ARE_STALE.
enum class Freshness : uint8_t {
  any,
  whole_log,  // Every commit up to now, which only the coordinator can tell.
  known_log,  // The same; or, without the coordinator, every commit that the replica has heard of.
};

struct Request {
  enum class Kind : uint8_t {
    columns,  // Of `select`, or of `table` if there is one. A row for each, with columns_answer_types().
    survey,   // One row, with survey_answer_types().
    rows,     // What `fragment` makes of `select`.
  };

  std::string encode() const;
  static Request decode(std::string_view bytes);

  RemoteStatement statement;
  Kind kind = Kind::rows;
  Freshness freshness = Freshness::any;
  ast::TableName table;  // Empty for a table function.
  std::string select;
  std::string fragment;  // See fragment_codec.h.

  // May be empty. A condition for rows that belong on another shard; see serving/placement.h. A survey says whether
  // there is none, and a request for rows fails if there is one.
  std::string misplaced;

  bool keeps_deletions = false;  // Its FINAL is not the last, so the rows that only mark a deletion must stay.
  std::string time_zone;         // The initiator's own_time_zone(), if that matters.

  // The first parcel is to leave once the snapshot is taken, without rows. The initiator gives none until it has that.
  bool wants_early_parcel = false;
};

// The name, the type as write_type() has it, the ast::DefaultKind, and its expression.
inline std::vector<Type> columns_answer_types() {
  return {TypeId::string, TypeId::string, TypeId::uint8, TypeId::string};
}

// Whether no row is misplaced, and the table's definition if it is one that combines rows.
inline std::vector<Type> survey_answer_types() { return {TypeId::uint8, TypeId::string}; }

// The same for two servers that read times alike.
std::string own_time_zone();

struct Tally {
  uint64_t read_rows = 0;
  uint64_t read_bytes = 0;
  uint64_t rows_before_limit = 0;
};

// Some of the answer's rows, and what the shard has counted since the last parcel.
struct Parcel {
  static Parcel decode(std::string_view bytes, const std::vector<Type>& types);

  Tally tally;
  std::vector<Chunk> chunks;

  // See shards/move/move_watch.h. It travels as an age, so clocks need not agree, and the way only makes it later.
  std::optional<std::chrono::steady_clock::time_point> last_move;
};

class ParcelWriter {
 public:
  explicit ParcelWriter(std::optional<std::chrono::steady_clock::time_point> last_move);

  void add(const Chunk& chunk);
  bool is_full() const;

  // Takes the totals so far. The bytes are valid until clear().
  std::string_view seal(const Tally& totals);
  void clear();

 private:
  const std::optional<std::chrono::steady_clock::time_point> last_move_;
  std::string bytes_;
  Tally told_;
};

}  // namespace varve::shards
