// server/watch/durations.h: how long this process's statements have taken, as histograms. Thread-safe.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace varve {

struct Durations {
  // In microseconds. A duration goes into the first bucket whose bound it does not pass, or else into one more.
  static constexpr std::array<uint64_t, 12> kBounds = {
      300, 1'000, 3'000, 10'000, 30'000, 100'000, 300'000, 1'000'000, 3'000'000, 10'000'000, 30'000'000, 100'000'000};

  void add(uint64_t microseconds) {
    ++buckets[std::ranges::lower_bound(kBounds, microseconds) - kBounds.begin()];
    total_microseconds += microseconds;
  }

  std::array<std::atomic<uint64_t>, kBounds.size() + 1> buckets{};
  std::atomic<uint64_t> total_microseconds = 0;
};

struct StatementDurations {
  Durations selects;
  Durations inserts;
  Durations others;
};

inline StatementDurations& statement_durations() {
  static StatementDurations durations;
  return durations;
}

}  // namespace varve
