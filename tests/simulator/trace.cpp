#include "tests/simulator/trace.h"

#include <cstdio>
#include <cstdlib>

#include "core/log.h"
#include "tests/simulator/fakes/scheduler.h"

namespace varve::sim {
namespace {

bool is_shown = false;

}  // namespace

void show_trace() { is_shown = true; }

bool is_trace_shown() { return is_shown; }

void write_trace(std::string_view line) {
  if (!is_shown) return;
  const std::chrono::duration<double> time = is_simulating() ? now() : Time();
  fmt::print("{:11.6f} {:5} {}\n", time.count(), is_simulating() ? current_process().name : "-", line);
  std::fflush(stdout);
}

void exit_with_failure(std::string_view reason) {
  show_trace();
  write_trace(reason);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace varve::sim

// The linker takes this in place of core/log.cpp. A server outlives these two kinds of bug, but a seed must not.
void varve::log::write(Level /*level*/, fmt::string_view format, fmt::format_args args) {
  const std::string line = fmt::vformat(format, args);
  if (line.starts_with("Broken invariant") || line.starts_with("A background task ended")) sim::exit_with_failure(line);
  sim::write_trace(line);
}
