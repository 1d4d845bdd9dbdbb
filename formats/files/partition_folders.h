// formats/files/partition_folders.h: the values that Hive and Spark put in the names of folders, as in day=2020-08-19.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace varve {

struct PartitionFolder {
  std::string key;
  std::optional<std::string> value;  // Without its %XX escapes. Nothing for Hive's spelling of NULL.
};

// From the outermost folder of a file's path to the innermost.
std::vector<PartitionFolder> partition_folders(std::string_view path);

}  // namespace varve
