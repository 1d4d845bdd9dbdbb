// tests/simulator/trace.h: the story of a simulation: its statements, its faults, and the logs of all its servers.
#pragma once

#include <fmt/core.h>

#include <string_view>

namespace varve::sim {

// Until this is called, only a failure is printed.
void show_trace();
bool is_trace_shown();

void write_trace(std::string_view line);
[[noreturn]] void exit_with_failure(std::string_view reason);

template <typename... Args>
void trace(fmt::format_string<Args...> format, Args&&... args) {
  if (is_trace_shown()) write_trace(fmt::vformat(format, fmt::make_format_args(args...)));
}

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  exit_with_failure(fmt::vformat(format, fmt::make_format_args(args...)));
}

}  // namespace varve::sim
