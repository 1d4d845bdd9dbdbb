// Linked into the build with ThreadSanitizer. That of g++ 12 does not know the call behind std::timed_mutex, and would
// report each use of one. This turns it into a call that it knows.
#include <pthread.h>

#include <ctime>

extern "C" int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock, const timespec* deadline) noexcept {
  constexpr long kNanosecondsPerSecond = 1'000'000'000;
  timespec now{};
  timespec wall{};
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const long nanoseconds = wall.tv_nsec + deadline->tv_nsec - now.tv_nsec + kNanosecondsPerSecond;
  wall.tv_sec += deadline->tv_sec - now.tv_sec - 1 + nanoseconds / kNanosecondsPerSecond;
  wall.tv_nsec = nanoseconds % kNanosecondsPerSecond;
  return pthread_mutex_timedlock(mutex, &wall);
}
