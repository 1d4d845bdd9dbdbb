#include "migrate/tool/stop.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "core/error.h"

namespace varve {
namespace {

using std::chrono::steady_clock;

// A signal handler cannot wake a condition variable, so sleepers look up this often.
constexpr steady_clock::duration kNap = std::chrono::milliseconds(50);

std::atomic<int> requesting_signal = 0;

void on_signal(int number) {
  if (requesting_signal.exchange(number) != 0) _exit(kStoppedStatus);
}

}  // namespace

void catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM}) {
    std::signal(number, on_signal);
    sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

bool is_stop_requested() { return requesting_signal != 0; }

void forget_interrupt() {
  int interrupt = SIGINT;
  requesting_signal.compare_exchange_strong(interrupt, 0);
}

void check_stop() {
  if (is_stop_requested()) throw Error(ErrorCode::QUERY_WAS_CANCELLED, "Stopped by a signal");
}

void sleep_unless_stopped(std::chrono::milliseconds duration) {
  const auto end = steady_clock::now() + duration;
  for (auto now = steady_clock::now(); now < end && !is_stop_requested(); now = steady_clock::now()) {
    std::this_thread::sleep_for(std::min(kNap, end - now));
  }
  check_stop();
}

}  // namespace varve
