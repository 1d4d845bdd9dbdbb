// core/io/disk_space.h: how full a disk is.
#pragma once

#include <cstdint>
#include <string>

namespace varve {

struct DiskSpace {
  uint64_t total = 0;
  uint64_t available = 0;  // To a process that is not root.

  // Under 256 MiB, or 5% of a small disk. What the server can do without is then not written.
  bool is_nearly_full() const;
};

// Of the disk that holds `path`. Throws if that does not exist.
DiskSpace disk_space(const std::string& path);

}  // namespace varve
