// tests/simulator/fakes/fake_host.h: the threads, the clock and the disk that one process sees.
#pragma once

#include <memory>

#include "core/io/file_system.h"
#include "replication/async/runtime.h"
#include "tests/simulator/fakes/scheduler.h"

namespace varve::sim {

Runtime make_runtime(Process& process);

// Each change to `disk` takes time, in which other threads run and the process may die.
std::unique_ptr<FileSystem> make_slow_disk(FileSystem& disk);

}  // namespace varve::sim
