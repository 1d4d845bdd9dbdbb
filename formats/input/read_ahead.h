// formats/input/read_ahead.h: one thread reads blocks from a stream, and all work on them.
//
// The pool's threads never wait for the stream itself, which may be a slow client, since every statement needs them.
#pragma once

#include <cstddef>
#include <functional>

namespace varve {

class ThreadPool;

// Runs on any thread. False asks that no more be read.
using BlockWork = std::function<bool()>;

// Calls `read` on this thread until it returns nothing, and returns when the work of all that it read is done.
// It returns sooner, after at least one call, if the stream is too slow to keep other threads waiting for.
void read_ahead(ThreadPool& pool, size_t workers, const std::function<BlockWork()>& read);

}  // namespace varve
