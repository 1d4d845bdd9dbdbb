#include "storage/scan/scan_cursor.h"

#include <algorithm>

namespace varve {
namespace {

// Without walking its strings, which would cost as much as a cheap filter.
size_t rough_bytes(const Vector& values) { return values.size() * std::max<size_t>(values.type().width(), 1); }

}  // namespace

ScanState::ScanState(ScanRequest scan_request, Execution& scan_execution)
    : request(std::move(scan_request)), execution(scan_execution), top(TopPruner::make(request)) {}

void ScanState::start() {
  plan = plan_scan(request);
  execution.progress().total_rows_to_read += plan.estimate.after_indexes.rows;
}

ScanCursor::ScanCursor(const ScanState& scan)
    : scan_(scan), filter_(*scan.request.schema, scan.plan.conjuncts, scan.top ? &*scan.top : nullptr) {}

std::optional<Chunk> ScanCursor::next() {
  while (rows_given_ == ready_.rows) {
    if (tasks_.empty()) return std::nullopt;
    scan_.execution.check();
    read_granule(tasks_.front());
    tasks_.pop_front();
  }
  // A short remainder goes with the piece before it, and rows without columns need no room in the cache.
  const size_t left = ready_.rows - rows_given_;
  const size_t rows = left < 2 * kVectorRows || ready_.columns.empty() ? left : kVectorRows;
  if (rows == ready_.rows) return std::exchange(ready_, {});
  rows_given_ += rows;
  return ready_.slice(rows_given_ - rows, rows);
}

void ScanCursor::clear() {
  tasks_.clear();
  ready_ = {};
  rows_given_ = 0;
}

void ScanCursor::queue_granule(const PlannedGranule& granule, PartCursor& part, Selection candidates) {
  if (!granule.fails_filter) tasks_.push_back({&granule, &part, candidates});
}

void ScanCursor::queue_rows(size_t rows, const ScanFilter::ReadColumn& read) { filter_and_read(rows, {}, 0, read); }

PartCursor& ScanCursor::cursor_of(size_t part) {
  const VisiblePart& wanted = scan_.request.parts[part];
  if (!part_ || &part_->part() != &wanted) part_.emplace(*scan_.request.schema, wanted);
  return *part_;
}

void ScanCursor::read_granule(const Task& task) {
  if (scan_.top && scan_.top->excludes(*task.granule)) return;
  const size_t granule = task.granule->granule;
  const size_t rows = task.part->rows_in(granule);
  const size_t ahead = granules_ahead(task);
  if (!task.candidates) count_rows_read(rows);
  DeletedRows* deleted = task.part->deleted();
  const Selection candidates = deleted ? deleted->remove_from(granule, task.candidates) : task.candidates;
  filter_and_read(rows, candidates, task.granule->proven, [&](const ScanColumn& column, Selection selection) {
    return task.part->read(column, granule, {selection, ahead});
  });
}

size_t ScanCursor::granules_ahead(const Task& task) const {
  if (scan_.top) return 1;  // The bound may yet rule out the others.
  const auto& granules = task.part->part().part->reader().granules();
  const auto is_elsewhere = [&](const Task& other) {
    return other.part != task.part || granules[other.granule->granule].group != granules[task.granule->granule].group;
  };
  return std::find_if(tasks_.begin(), tasks_.end(), is_elsewhere) - tasks_.begin();
}

void ScanCursor::filter_and_read(size_t rows, Selection candidates, ProvenConjuncts proven,
                                 const ScanFilter::ReadColumn& read) {
  size_t bytes = 0;
  const ScanFilter::ReadColumn counted_read = [&](const ScanColumn& column, Selection selection) {
    Vector values = read(column, selection);
    bytes += rough_bytes(values);
    return values;
  };
  const Selection passed = filter_.select(rows, candidates, proven, counted_read);
  ready_ = {.rows = passed ? passed->size() : rows};
  rows_given_ = 0;
  for (size_t i = 0; ready_.rows > 0 && i < scan_.request.output_columns; ++i) {
    ready_.columns.push_back(counted_read(scan_.request.columns[i], passed));
  }
  scan_.execution.progress().read_bytes += bytes;
}

}  // namespace varve
