// query/engines/merge_tree_options.h: the CODEC and SETTINGS clauses of a MergeTree table.
#pragma once

#include "sql/ast/select.h"
#include "storage/part/table_schema.h"

namespace varve {

// Codecs such as Delta only name an encoding, which a part chooses by itself. Throws UNKNOWN_CODEC.
Codec bind_codec(const ast::Expressions& codecs, Codec table_default);

struct MergeTreeSettings {
  bool allow_nullable_key = false;
  bool allow_floating_point_partition_key = false;
  Codec default_codec;
  MergeSettings merging;
};

// Also accepts ClickHouse's tuning settings that cannot change a result. Throws UNKNOWN_SETTING for any other.
MergeTreeSettings bind_merge_tree_settings(const ast::Settings& settings);

}  // namespace varve
