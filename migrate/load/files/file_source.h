// migrate/load/files/file_source.h: files of any input format as a source, with their key=value folders as columns.
#pragma once

#include "migrate/load/files/find_files.h"
#include "migrate/load/source.h"

namespace varve::load {

struct FileOptions {
  std::string format;  // Empty to go by each file's name and first bytes.
  std::string compression = "auto";
  bool ignores_folders = false;
};

// A file that is listed twice counts once. `settings` must outlive the source.
std::unique_ptr<Source> make_file_source(std::vector<FoundFile> files, FileOptions options, const Settings& settings);

}  // namespace varve::load
