// backup/manifest.h: the file `.backup`, which is written last and makes a folder a backup. Pure.
//
// Each line is a label and its fields, between tabs and escaped as in TabSeparated:
//
//   varve backup  1
//   id            ID
//   base          ID KIND PATH                    Of an incremental backup. It has no keys.
//   shards        COUNT                           ON CLUSTER. The contents are in the backups shard1, shard2, ...
//   file          NAME BYTES CHECKSUM             A file in this folder.
//   database      NAME COMMENT
//   table         DATABASE NAME PATH DEFINITION   PATH is in ZooKeeper, and empty unless the table is replicated.
//   part          PARTITION FILE...               Of the table above: its own file, and then its overlays.
//   rows          FILE                            Of the Memory table above.
//   checksum      CHECKSUM                        Of all that precedes this line.
//
// A file that has no line of its own is in the base, or in one further back.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backup/place.h"
#include "query/table/tables.h"

namespace varve::backup {

inline constexpr uint64_t kManifestVersion = 1;
inline constexpr std::string_view kManifestName = ".backup";

struct Manifest {
  struct Base {
    std::string id;
    Address address;
  };

  struct File {
    uint64_t bytes = 0;
    uint64_t checksum = 0;
  };

  struct Part {
    std::string partition;
    std::vector<std::string> files;
  };

  struct Table {
    bool has_rows() const { return !parts.empty() || !rows_file.empty(); }
    void forget_rows();

    std::string replication_path;
    std::string definition;
    std::vector<Part> parts;  // From old to new.
    std::string rows_file;
  };

  // Throws BACKUP_DAMAGED or BACKUP_VERSION_NOT_SUPPORTED. The names of files that it gives are safe in a path.
  static Manifest parse(std::string_view text);
  std::string text() const;

  std::string id;
  std::optional<Base> base;
  uint64_t shards = 0;
  std::map<std::string, File> files;
  std::map<std::string, std::string> databases;  // Their comments, by name.
  std::map<QualifiedName, Table> tables;
};

// Equal files have equal names, which is how an increment finds them in its base.
std::string part_file_name(uint64_t part_checksum, uint64_t bytes);
std::string new_rows_file_name();

std::string shard_folder(uint64_t shard_number);

}  // namespace varve::backup
