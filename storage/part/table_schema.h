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

struct TableSchema {
  std::string table_id;
  std::vector<StoredColumn> columns;
  std::vector<KeyElement> sorting_key;                           // Empty for ORDER BY tuple().
  std::vector<std::shared_ptr<const Expression>> partition_key;  // The elements of the tuple; empty for none.
  CombiningPolicy combining;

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
