// server/host.h: what the server asks of the operating system for its process.
#pragma once

#include <cstdint>

namespace varve {

// Gives threads large stacks, raises the limit on open files, and holds SIGTERM and SIGINT back for
// wait_for_signal(). Call it before any thread starts.
void prepare_process();

// The same for SIGHUP.
void hold_back_hangup();

enum class Signal { stop, reload };
Signal wait_for_signal();

// The machine's memory in bytes, or the limit of this process's control group if that is lower.
uint64_t usable_memory();

// The bytes of this process that are in memory now.
uint64_t resident_memory();

struct ProcessUsage {
  uint64_t user_microseconds = 0;
  uint64_t system_microseconds = 0;
  uint64_t threads = 0;
  uint64_t open_files = 0;
};

ProcessUsage process_usage();

}  // namespace varve
