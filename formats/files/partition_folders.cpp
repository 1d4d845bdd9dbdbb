#include "formats/files/partition_folders.h"

#include "core/text/strings.h"
#include "formats/files/s3_address.h"

namespace varve {

std::vector<PartitionFolder> partition_folders(std::string_view path) {
  constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";
  std::vector<PartitionFolder> folders;
  for (const std::string_view name : split(path.substr(0, path.rfind('/') + 1), '/')) {
    const size_t equals = name.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    PartitionFolder& folder = folders.emplace_back(PartitionFolder{.key = percent_decode(name.substr(0, equals))});
    if (const std::string_view value = name.substr(equals + 1); value != kHiveNull)
      folder.value = percent_decode(value);
  }
  return folders;
}

}  // namespace varve
