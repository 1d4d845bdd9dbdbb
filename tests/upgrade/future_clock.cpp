// Preloaded into a server, this moves its calendar 60 years ahead. libfaketime would do, but hangs with jemalloc.
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  constexpr time_t kShiftSeconds = time_t{60} * 365 * 24 * 3600;
  const int status = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (status == 0 && clock == CLOCK_REALTIME) time->tv_sec += kShiftSeconds;
  return status;
}
