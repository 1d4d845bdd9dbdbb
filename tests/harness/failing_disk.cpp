// Preloaded into a server, this makes the folder $FAILING_DISK fail as the symbolic link $FAILING_DISK.fault says:
//
//   size BYTES   A write that would take the folder past that size fails with ENOSPC.
//   sync         Every sync fails with EIO.
//   open         Opening a part fails with EMFILE.
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

template <typename Function>
Function* next(Function* /*replacement*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

struct Fault {
  char kind[8] = "";
  long size = 0;
};

bool has_fault(const char* path, const char* kind, Fault& fault) {
  const char* folder = getenv("FAILING_DISK");
  if (folder == nullptr || strncmp(path, folder, strlen(folder)) != 0) return false;
  char name[PATH_MAX];
  snprintf(name, sizeof(name), "%s.fault", folder);
  char text[64] = "";
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the harness wrote the number.
  return readlink(name, text, sizeof(text) - 1) > 0 && sscanf(text, "%7s %ld", fault.kind, &fault.size) > 0 &&
         strcmp(fault.kind, kind) == 0;
}

bool has_fault(int descriptor, const char* kind, Fault& fault) {
  char link[32];
  char path[PATH_MAX] = "";
  snprintf(link, sizeof(link), "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof(path) - 1) > 0 && has_fault(path, kind, fault);
}

long used_bytes() {
  static thread_local long total;
  total = 0;
  const auto add = [](const char* /*path*/, const struct stat* status, int type) {
    if (type == FTW_F) total += status->st_size;
    return 0;
  };
  ftw(getenv("FAILING_DISK"), add, 4);
  return total;
}

int fail(int reason) {
  errno = reason;
  return -1;
}

}  // namespace

extern "C" ssize_t write(int descriptor, const void* bytes, size_t size) {
  if (Fault fault; has_fault(descriptor, "size", fault)) {
    const long room = fault.size - used_bytes();
    if (room <= 0) return fail(ENOSPC);
    if (size > static_cast<size_t>(room)) size = room;
  }
  return next(write, "write")(descriptor, bytes, size);
}

extern "C" int fdatasync(int descriptor) {
  Fault fault;
  return has_fault(descriptor, "sync", fault) ? fail(EIO) : next(fdatasync, "fdatasync")(descriptor);
}

extern "C" int open(const char* path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(arguments, int) : 0;
  va_end(arguments);
  if (Fault fault; strstr(path, ".part") != nullptr && has_fault(path, "open", fault)) return fail(EMFILE);
  return next(open, "open")(path, flags, mode);
}
