#include "query/engines/running_merges.h"

namespace varve {

RunningMerges::Listing::Listing(RunningMerges& merges, std::span<const ActivePart> inputs, const Progress& progress)
    : merges_(merges),
      progress_(progress),
      at_start_{
          {inputs.begin(), inputs.end()}, std::chrono::steady_clock::now(), progress.read_rows, progress.written_rows} {
  const std::lock_guard lock(merges_.mutex_);
  merges_.listings_.push_back(this);
}

RunningMerges::Listing::~Listing() {
  const std::lock_guard lock(merges_.mutex_);
  merges_.listings_.remove(this);
}

MergeReport RunningMerges::Listing::report() const {
  return {at_start_.inputs, at_start_.started, progress_.read_rows - at_start_.rows_read,
          progress_.written_rows - at_start_.rows_written};
}

std::vector<MergeReport> RunningMerges::reports() const {
  const std::lock_guard lock(mutex_);
  std::vector<MergeReport> reports;
  reports.reserve(listings_.size());
  for (const Listing* listing : listings_) reports.push_back(listing->report());
  return reports;
}

}  // namespace varve
