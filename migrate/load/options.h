// migrate/load/options.h: what the user chose for a load.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "migrate/tool/client.h"

namespace varve {
struct Settings;
}

namespace varve::load {

// SQL text for a table that does not exist yet. What is empty is chosen from the source.
struct TableWishes {
  std::string schema;
  std::string engine;
  std::string order_by;
  std::string partition_by;
  std::string cluster;
};

struct Options {
  enum class Mode {
    append,   // What earlier runs stored is skipped. Refused if the table seems to have lost those rows.
    resume,   // The same, whatever became of them.
    again,    // What earlier runs stored is stored once more.
    replace,  // The rows take the place of those in their partitions.
  };

  ServerAddress server;
  std::string database;  // Empty for the user's default.
  std::string table;
  TableWishes wishes;

  Mode mode = Mode::append;
  bool is_dry_run = false;
  std::map<std::string, std::string> settings;
  std::string rejects_file;  // If it is empty, a bad row ends the load.
  std::string checkpoint_folder;

  bool keeps_order = true;  // For a table in which the last row of a key wins. A dump has each key once.
  size_t threads = 4;
  size_t piece_bytes = size_t{64} << 20;
  std::chrono::seconds patience{300};
};

Settings to_settings(const Options& options);  // Throws for one that is unknown.
std::string settings_text(const Options& options);

}  // namespace varve::load
