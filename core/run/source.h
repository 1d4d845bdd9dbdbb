// core/run/source.h: rows that many threads can read at once. Table scans and operators are all sources.
//
// A source's rows are divided into numbered morsels of up to about 100,000 rows. Each worker has its own cursor and
// reads one morsel at a time through the whole chain of streaming operators. Read in the order of their numbers, the
// morsels give the source's rows in their order.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/run/execution.h"
#include "core/vector/chunk.h"

namespace varve {

// Used by one thread at a time.
class Cursor {
 public:
  virtual ~Cursor() = default;

  // Each morsel is sought at most once, by one of the source's cursors.
  virtual void seek(size_t morsel) = 0;

  // The morsel's next chunk, which is never empty; nothing at its end.
  virtual std::optional<Chunk> next() = 0;
};

class Source {
 public:
  static constexpr size_t kEndless = SIZE_MAX;

  virtual ~Source() = default;

  // Does the work that must precede the first row, such as a sort, and returns the number of morsels. Called once.
  virtual size_t start() = 0;

  // Thread-safe. Requires start(), and the source must outlive the cursor.
  virtual std::unique_ptr<Cursor> open() = 0;
};
using SourcePtr = std::unique_ptr<Source>;

// Gives `chunks`, in pieces of at most kVectorRows.
SourcePtr make_chunk_source(std::vector<Chunk> chunks);

// Starts `source` and hands every chunk to `consume` on all workers, in no order. A morsel's chunks go to one worker.
void consume_in_parallel(Source& source, const Execution& execution,
                         const std::function<void(size_t worker, size_t morsel, Chunk chunk)>& consume);

// Starts a source and gives its chunks in order to one thread, while all workers compute a bounded number ahead.
// It reads ahead only as it proves to be needed, so a small LIMIT stays cheap.
class OrderedReader {
 public:
  OrderedReader(Source& source, const Execution& execution);
  ~OrderedReader();

  std::optional<Chunk> next();

 private:
  struct Slot;
  void open_slots();
  void fill_slots();

  Source& source_;
  const Execution& execution_;
  const size_t morsels_;
  size_t next_morsel_ = 0;
  size_t chunks_given_ = 0;
  std::deque<std::unique_ptr<Slot>> slots_;
  std::vector<std::unique_ptr<Cursor>> idle_cursors_;
};

}  // namespace varve
