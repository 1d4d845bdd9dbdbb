// config/config_file.h: the file that a server was started with, and what it may take from that file's later versions.
//
// Immutable.
#pragma once

#include <string>
#include <vector>

#include "config/config.h"

namespace varve {

class ConfigFile {
 public:
  explicit ConfigFile(std::string path);  // Reads it, or throws.

  const std::string& path() const { return path_; }

  Config at_start() const;

  struct Reread {
    Config config;                          // The keys that reload as they are now, and the others as at the start.
    std::vector<std::string> need_restart;  // Those others that have changed.
  };

  // Throws unless both the file as it is now and that mixture are valid.
  Reread reread() const;

 private:
  std::string path_;
  std::string text_at_start_;
};

}  // namespace varve
