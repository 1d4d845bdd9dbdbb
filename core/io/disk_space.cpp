#include "core/io/disk_space.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/error.h"

namespace varve {

bool DiskSpace::is_nearly_full() const { return available < std::min<uint64_t>(256 << 20, total / 20); }

DiskSpace disk_space(const std::string& path) {
  struct statvfs disk = {};
  if (::statvfs(path.c_str(), &disk) != 0) {
    throw Error(ErrorCode::CANNOT_OPEN_FILE, "Cannot measure the disk of {}: {}.", path,
                std::generic_category().message(errno));
  }
  return {.total = disk.f_blocks * disk.f_frsize, .available = disk.f_bavail * disk.f_frsize};
}

}  // namespace varve
