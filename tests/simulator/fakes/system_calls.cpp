// Stands in for the library calls by which the server's code blocks, reads the time or draws random bytes, so that it
// runs on fibers unchanged. Outside a simulation each one calls the original. CMakeLists.txt reads the symbols here.
#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <ctime>
#include <mutex>

#include "tests/simulator/fakes/scheduler.h"

#define REPLACE(symbol, Result, name, ...)               \
  Result real_##name(__VA_ARGS__) asm("__real_" symbol); \
  Result name(__VA_ARGS__) asm("__wrap_" symbol);        \
  Result name(__VA_ARGS__)

namespace varve::sim {

using std::chrono::nanoseconds;
using std::chrono::seconds;
using std::chrono::steady_clock;
using std::chrono::system_clock;

namespace {

Time to_time(nanoseconds time) { return std::chrono::ceil<Time>(time); }
Time to_time(const timespec& time) { return to_time(seconds(time.tv_sec) + nanoseconds(time.tv_nsec)); }

bool wait_unlocked(const void* address, pthread_mutex_t* mutex, Time deadline) {
  pthread_mutex_unlock(mutex);
  const bool was_woken = wait(address, deadline);
  pthread_mutex_lock(mutex);
  return was_woken;
}

}  // namespace

// ---- std::mutex

REPLACE("pthread_mutex_lock", int, lock_mutex, pthread_mutex_t* mutex) {
  if (!is_simulating()) return real_lock_mutex(mutex);
  while (pthread_mutex_trylock(mutex) != 0) wait(mutex);
  return 0;
}

REPLACE("pthread_mutex_clocklock", int, lock_mutex_until, pthread_mutex_t* mutex, clockid_t clock,
        const timespec* deadline) {
  if (!is_simulating()) return real_lock_mutex_until(mutex, clock, deadline);
  while (pthread_mutex_trylock(mutex) != 0) {
    if (!wait(mutex, to_time(*deadline))) return ETIMEDOUT;
  }
  return 0;
}

REPLACE("pthread_mutex_unlock", int, unlock_mutex, pthread_mutex_t* mutex) {
  if (is_simulating()) wake(mutex);
  return real_unlock_mutex(mutex);
}

// ---- std::condition_variable

REPLACE("_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE", void, wait_for_signal,
        std::condition_variable* condition, std::unique_lock<std::mutex>& lock) {
  if (!is_simulating()) return real_wait_for_signal(condition, lock);
  wait_unlocked(condition->native_handle(), lock.mutex()->native_handle(), kNever);
}

REPLACE("pthread_cond_clockwait", int, wait_for_signal_until, pthread_cond_t* condition, pthread_mutex_t* mutex,
        clockid_t clock, const timespec* deadline) {
  if (!is_simulating()) return real_wait_for_signal_until(condition, mutex, clock, deadline);
  return wait_unlocked(condition, mutex, to_time(*deadline)) ? 0 : ETIMEDOUT;
}

REPLACE("_ZNSt18condition_variable10notify_allEv", void, signal_all, std::condition_variable* condition) {
  return is_simulating() ? wake(condition->native_handle()) : real_signal_all(condition);
}

REPLACE("_ZNSt18condition_variable10notify_oneEv", void, signal_one, std::condition_variable* condition) {
  return is_simulating() ? wake(condition->native_handle()) : real_signal_one(condition);
}

// ---- std::future

REPLACE(
    "_ZNSt28__atomic_futex_unsigned_base19_M_futex_wait_untilEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_"
    "ILl1ELl1000000000EEEE",
    bool, wait_for_futex, void* self, unsigned* word, unsigned value, bool is_timed, seconds whole, nanoseconds rest) {
  if (!is_simulating()) return real_wait_for_futex(self, word, value, is_timed, whole, rest);
  const Time deadline = is_timed ? now() + to_time(whole + rest - calendar_time().time_since_epoch()) : kNever;
  return *word != value || wait(word, deadline);
}

REPLACE(
    "_ZNSt28__atomic_futex_unsigned_base26_M_futex_wait_until_steadyEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_"
    "IlS3_ILl1ELl1000000000EEEE",
    bool, wait_for_futex_steadily, void* self, unsigned* word, unsigned value, bool is_timed, seconds whole,
    nanoseconds rest) {
  if (!is_simulating()) return real_wait_for_futex_steadily(self, word, value, is_timed, whole, rest);
  return *word != value || wait(word, is_timed ? to_time(whole + rest) : kNever);
}

REPLACE("_ZNSt28__atomic_futex_unsigned_base19_M_futex_notify_allEPj", void, wake_futex, unsigned* word) {
  return is_simulating() ? wake(word) : real_wake_futex(word);
}

// ---- Time and chance

REPLACE("_ZNSt6chrono3_V212system_clock3nowEv", system_clock::time_point, read_system_clock, void) {
  return is_simulating() ? calendar_time() : real_read_system_clock();
}

REPLACE("_ZNSt6chrono3_V212steady_clock3nowEv", steady_clock::time_point, read_steady_clock, void) {
  return is_simulating() ? steady_clock::time_point(now()) : real_read_steady_clock();
}

REPLACE("nanosleep", int, sleep_thread, const timespec* delay, timespec* rest) {
  if (!is_simulating()) return real_sleep_thread(delay, rest);
  sleep(to_time(*delay));
  return 0;
}

REPLACE("RAND_bytes", int, draw_bytes, unsigned char* bytes, int count) {
  if (!is_simulating()) return real_draw_bytes(bytes, count);
  std::generate_n(bytes, count, random_bits);
  return 1;
}

}  // namespace varve::sim
