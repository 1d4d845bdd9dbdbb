#include "server/host.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>

namespace varve {
namespace {

// Passes over SQL recurse as deep as it nests. Only the pages that they touch take memory.
constexpr size_t kStackBytes = size_t{32} << 20;

sigset_t set_of(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  return signals;
}

void hold_back(std::initializer_list<int> numbers) {
  const sigset_t signals = set_of(numbers);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

// "/system.slice/varve.service", or "" without version 2 of control groups.
std::string control_group() {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::")) return line.substr(3);
  }
  return "";
}

uint64_t limit_in(const std::string& path) {
  uint64_t bytes = 0;
  return std::ifstream(path) >> bytes ? bytes : UINT64_MAX;
}

uint64_t to_microseconds(const timeval& time) { return time.tv_sec * 1'000'000 + time.tv_usec; }

// Zero if it cannot be listed.
uint64_t entries_in(const char* folder) {
  std::error_code ignored;
  return std::distance(std::filesystem::directory_iterator(folder, ignored), {});
}

}  // namespace

void prepare_process() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);

  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }

  hold_back({SIGTERM, SIGINT});
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A file past its size limit then fails one write, not the process.
}

void hold_back_hangup() { hold_back({SIGHUP}); }

Signal wait_for_signal() {
  const sigset_t signals = set_of({SIGTERM, SIGINT, SIGHUP});
  int received = 0;
  sigwait(&signals, &received);
  return received == SIGHUP ? Signal::reload : Signal::stop;
}

uint64_t resident_memory() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

ProcessUsage process_usage() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {.user_microseconds = to_microseconds(usage.ru_utime),
          .system_microseconds = to_microseconds(usage.ru_stime),
          .threads = entries_in("/proc/self/task"),
          .open_files = entries_in("/proc/self/fd")};
}

uint64_t usable_memory() {
  uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  bytes = std::min(bytes, limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
  // The limit of every enclosing group holds too.
  for (std::string group = control_group(); !group.empty(); group.resize(group.rfind('/'))) {
    bytes = std::min(bytes, limit_in("/sys/fs/cgroup" + group + "/memory.max"));
  }
  return bytes;
}

}  // namespace varve
