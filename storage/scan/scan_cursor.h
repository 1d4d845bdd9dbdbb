// storage/scan/scan_cursor.h: what the plain scan and the FINAL scan share: from granules to filtered chunks.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "storage/scan/part_cursor.h"
#include "storage/scan/scan_filter.h"

namespace varve {

// All that the cursors of one scan read. Immutable once started.
struct ScanState {
  ScanState(ScanRequest scan_request, Execution& scan_execution);

  void start();

  const ScanRequest request;
  Execution& execution;
  const std::optional<TopPruner> top;
  ScanPlan plan;
};

// Reads granules that are queued. Not thread-safe.
class ScanCursor : public Cursor {
 public:
  explicit ScanCursor(const ScanState& scan);

  std::optional<Chunk> next() final;

 protected:
  // Forgets the morsel before, which its reader may have left unfinished.
  void clear();

  // Granules of one part are best queued together and in order. `candidates` must live until the morsel's end.
  void queue_granule(const PlannedGranule& granule, PartCursor& part, Selection candidates = {});

  // Queues rows that are already in memory.
  void queue_rows(size_t rows, const ScanFilter::ReadColumn& read);

  // Stays valid until it is called for another part.
  PartCursor& cursor_of(size_t part);

  void count_rows_read(size_t rows) const { scan_.execution.progress().read_rows += rows; }

 private:
  struct Task {
    const PlannedGranule* granule = nullptr;
    PartCursor* part = nullptr;
    Selection candidates;
  };

  void read_granule(const Task& task);
  size_t granules_ahead(const Task& task) const;
  void filter_and_read(size_t rows, Selection candidates, ProvenConjuncts proven, const ScanFilter::ReadColumn& read);

  const ScanState& scan_;
  ScanFilter filter_;
  std::optional<PartCursor> part_;
  std::deque<Task> tasks_;
  Chunk ready_;
  size_t rows_given_ = 0;  // Of ready_.
};

}  // namespace varve
