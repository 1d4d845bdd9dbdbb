// core/net/stop_signal.h: a flag that is raised once, from any thread, and that poll() can wait for.
#pragma once

#include <atomic>

namespace varve {

class StopSignal {
 public:
  StopSignal();
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  void raise();
  bool is_raised() const { return raised_; }
  int descriptor() const { return descriptor_; }

 private:
  const int descriptor_;
  std::atomic<bool> raised_ = false;
};

}  // namespace varve
