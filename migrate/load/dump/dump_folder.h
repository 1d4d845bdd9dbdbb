// migrate/load/dump/dump_folder.h: which tables a folder of Dumpling, mydumper or `varve dump` holds, in which files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/files/file_store.h"
#include "migrate/dump/file_names.h"
#include "migrate/dump/metadata.h"
#include "migrate/tool/table_choice.h"

namespace varve::load {

struct DumpFile {
  StoredFile stored;
  dump::FileKind kind = dump::FileKind::sql;
  std::optional<uint32_t> crc;  // If the metadata has one.
  bool is_utf8 = false;         // Whatever the character sets of its columns are.
};

struct DumpedTable {
  SourceTable name;
  std::string create;  // Its schema file. Empty if it has none.
  std::vector<DumpFile> files;
};

struct DumpFolder {
  std::shared_ptr<FileStore> store;
  std::string address;
  dump::Metadata metadata;
  std::vector<DumpedTable> tables;
};

bool gives_dump_away(std::string_view path);  // True for metadata or a schema file.

// Throws, naming the file, if the dump is unfinished, or if a chosen table has other files than the metadata lists.
DumpFolder read_dump_folder(Location location, const TableChoice& choice, bool needs_metadata);

}  // namespace varve::load
