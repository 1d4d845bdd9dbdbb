// storage/part/table_schema.h: a MergeTree table as its parts see it, with every expression bound.
//
// A part knows its columns by id, so adding, dropping and renaming one touches no data. The keys and the combining
// policy never change while the table has parts. Immutable once shared.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/types/type.h"
#include "core/vector/sort.h"
#include "storage/encoding/codec.h"

namespace varve {

class Expression;

struct StoredColumn {
  uint32_t id = 0;  // Never reused within a table.
  std::string name;
  Type type;
  std::optional<Value> absent_value;  // Its value in parts that lack it. Nothing is the type's default.
  Codec codec;

  // May be null. Takes the place of absent_value, and has the column's type. Its inputs are positions in
  // TableSchema::columns, and never lead back to this column.
  std::shared_ptr<const Expression> absent_expression;
};

// The inputs of a key's expression are positions in TableSchema::columns.
struct KeyElement {
  std::shared_ptr<const Expression> expression;
  SortOrder order;
};

// How rows of one partition with equal sorting keys become fewer. Columns are positions in TableSchema::columns.
struct CombiningPolicy {
  enum class Kind : uint8_t { keep_all, replacing, summing, aggregating, collapsing, versioned_collapsing };

  Kind kind = Kind::keep_all;
  std::optional<size_t> version;     // Of replacing. For versioned_collapsing it must end the sorting key.
  std::optional<size_t> is_deleted;  // Of replacing.
  std::optional<size_t> sign;        // Of both kinds of collapsing.
  std::vector<size_t> summed;        // Of summing. Empty means every number that no key reads.
};

// What a part stores about the values of an expression in each granule, for a skip index or a TTL rule.
struct Summary {
  enum class Kind : uint8_t {
    bounds,  // The least and the greatest.
    set,     // All of them, where they are at most `size`.
    values,  // A Bloom filter of them, or of the elements of arrays.
    tokens,  // A Bloom filter of their words.
    ngrams,  // A Bloom filter of their runs of `size` bytes.
  };

  Kind kind = Kind::bounds;
  std::shared_ptr<const Expression> expression;  // Its inputs are positions in TableSchema::columns.
  size_t size = 0;
  size_t probes = 0;  // How many bits a Bloom filter sets for each item. Each one halves its false matches.
  std::string index;  // The name of the skip index. Empty for a TTL rule.

  // Stands for all that decides the stored bytes, and is how a part finds them. See signature_of().
  uint64_t signature = 0;
};

// The time of what never expires. Times are seconds since 1970.
inline constexpr int64_t kNever = INT64_MAX;

struct TtlRule {
  size_t deadline = 0;  // The summary whose expression gives the time at which each row expires, as Int64.

  // Without a column, the row is deleted. With one, that column gets the value of `replacement`.
  std::optional<size_t> column;
  std::shared_ptr<const Expression> replacement;
};

// The table's settings that decide which merges it starts by itself.
struct MergeSettings {
  uint64_t max_result_bytes = 64ULL << 30;
  uint64_t longest_ttl_pause_seconds = 4 * 3600;  // Before a part from which something expired is rewritten again.
  bool ttl_only_drops_parts = false;
};

struct TableSchema {
  std::string table_id;
  std::vector<StoredColumn> columns;
  std::vector<KeyElement> sorting_key;                           // Empty for ORDER BY tuple().
  std::vector<std::shared_ptr<const Expression>> partition_key;  // The elements of the tuple; empty for none.
  CombiningPolicy combining;
  std::vector<Summary> summaries;
  std::vector<TtlRule> ttl_rules;  // Those that delete rows come first.
  MergeSettings merging;

  // How a chunk is sorted that has one column for each element of the sorting key.
  std::vector<SortKey> key_order() const;
  std::vector<std::shared_ptr<const Expression>> key_expressions() const;

  // The position of each column, as the layout for an Evaluator of the expressions above.
  std::vector<uint32_t> layout() const;

  // Whether rows with equal sorting keys always give `expression` the same value.
  bool follows_from_key(const std::shared_ptr<const Expression>& expression) const;
};
using TableSchemaPtr = std::shared_ptr<const TableSchema>;

}  // namespace varve
