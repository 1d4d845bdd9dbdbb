// storage/part/partition.h: which partition a row belongs to, and what that partition is called.
#pragma once

#include <string>
#include <vector>

#include "core/vector/chunk.h"
#include "storage/part/table_schema.h"

namespace varve {

struct Partition {
  std::string id = "all";  // As ClickHouse makes it: "202008", "20200807-3", or 32 hex digits. Safe in a file name.
  std::string value;       // The elements of the partition key, each written by write_binary().
};

// `key` has a value for each element of the schema's partition key.
Partition make_partition(const TableSchema& schema, const std::vector<Value>& key);
std::vector<Value> partition_key_values(const TableSchema& schema, const Partition& partition);

struct PartitionRows {
  Partition partition;
  std::vector<Chunk> chunks;
};

// Groups rows, which have all the schema's columns, by partition. They keep their order; the partitions are in the
// order of their first rows.
std::vector<PartitionRows> split_by_partition(const TableSchema& schema, std::vector<Chunk> chunks);

}  // namespace varve
