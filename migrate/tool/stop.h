// migrate/tool/stop.h: lets a command end its work in good order after Ctrl-C or SIGTERM. Thread-safe.
#pragma once

#include <chrono>

namespace varve {

// What a shell reports for a program that Ctrl-C ended.
inline constexpr int kStoppedStatus = 130;

// From now on the first signal only asks for a stop, and the second ends the process.
void catch_stop_signals();

bool is_stop_requested();

// For a command that goes on after Ctrl-C. A stop that SIGTERM requested stays.
void forget_interrupt();

// Throws QUERY_WAS_CANCELLED once a stop was requested.
void check_stop();

// Wakes early, and throws as check_stop() does.
void sleep_unless_stopped(std::chrono::milliseconds duration);

}  // namespace varve
