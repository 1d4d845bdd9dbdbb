// expr/aggregates/state/weighted.h: sorting numbers that have weights, and finding the one at a rank. None is NaN.
#pragma once

#include <pdqsort.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <vector>

#include "core/memory/buffer.h"

namespace varve {

template <typename T>
struct Weighted {
  T value;
  uint64_t weight;

  bool operator<(const Weighted& other) const { return value < other.value; }
};

namespace weighted_detail {

inline constexpr size_t kFewEntries = 24;

template <typename T>
uint64_t ordered_word(T value) {
  constexpr uint64_t kSignBit = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<int64_t>(value);
    return bits ^ (bits >> 63 | kSignBit);
  } else {
    return value ^ (std::is_signed_v<T> ? kSignBit : 0);
  }
}

// A radix sort on the highest bits in which the values differ. It leaves runs of a few entries unsorted.
template <typename T>
void sort_roughly(std::span<Weighted<T>> entries, Weighted<T>* scratch) {
  uint64_t low = UINT64_MAX;
  uint64_t high = 0;
  for (const auto& entry : entries) {
    low = std::min(low, ordered_word(entry.value));
    high = std::max(high, ordered_word(entry.value));
  }
  if (low == high) return;
  constexpr int kMostBits = 14;
  const int bits = std::min<int>(kMostBits, std::bit_width(entries.size()) + 1);
  const int shift = std::max<int>(0, std::bit_width(high - low) - bits);
  const auto bucket = [&](const Weighted<T>& entry) { return (ordered_word(entry.value) - low) >> shift; };

  std::vector<size_t> ends(((high - low) >> shift) + 1);
  for (const auto& entry : entries) ++ends[bucket(entry)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), size_t{0});
  for (const auto& entry : entries) scratch[ends[bucket(entry)]++] = entry;
  std::copy_n(scratch, entries.size(), entries.begin());

  if (shift == 0) return;
  size_t start = 0;
  for (const size_t end : ends) {
    if (end - start > kFewEntries) sort_roughly(entries.subspan(start, end - start), scratch);
    start = end;
  }
}

struct Front {
  size_t size = 0;
  uint64_t weight = 0;
};

// Moves the entries that pass `test` to the front, with no branch on it.
template <typename T, typename Test>
Front move_to_front(std::span<Weighted<T>> entries, Test test) {
  Front front;
  for (Weighted<T>& entry : entries) {
    const Weighted<T> moved = entry;
    entry = entries[front.size];
    entries[front.size] = moved;
    const uint64_t passes = test(moved.value);
    front.size += passes;
    front.weight += passes * moved.weight;
  }
  return front;
}

}  // namespace weighted_detail

template <typename T>
void sort_weighted(std::span<Weighted<T>> entries) {
  if constexpr (sizeof(T) > sizeof(uint64_t)) {
    pdqsort_branchless(entries.begin(), entries.end());
  } else {
    if (entries.size() > weighted_detail::kFewEntries) {
      weighted_detail::sort_roughly(entries,
                                    Buffer::allocate_for<Weighted<T>>(entries.size()).template as<Weighted<T>>());
    }
    for (size_t next = 1; next < entries.size(); ++next) {
      const Weighted<T> entry = entries[next];
      size_t place = next;
      for (; place > 0 && entry < entries[place - 1]; --place) entries[place] = entries[place - 1];
      entries[place] = entry;
    }
  }
}

// Ranks count from 0, and each value takes as many as its weight. Requires at least one entry.
template <typename T>
T value_at_rank(std::span<Weighted<T>> sorted, double rank) {
  for (const auto& entry : sorted) {
    rank -= entry.weight;
    if (rank < 0) return entry.value;
  }
  return sorted.back().value;
}

// The same for entries in any order, which it changes. Requires that the sum of their weights fits 64 bits.
template <typename T>
T select_rank(std::span<Weighted<T>> entries, double rank) {
  using weighted_detail::move_to_front;
  // The rounds are counted so that unlucky pivots end in a sort, and not in quadratic time.
  for (int rounds = 2 * std::bit_width(entries.size()); rounds > 0 && entries.size() > weighted_detail::kFewEntries;
       --rounds) {
    const size_t quarter = entries.size() / 4;
    const auto [low, high] = std::minmax(entries[quarter].value, entries[3 * quarter].value);
    const T pivot = std::clamp(entries[2 * quarter].value, low, high);
    auto front = move_to_front(entries, [pivot](T value) { return value < pivot; });
    if (front.size == 0) {
      front = move_to_front(entries, [pivot](T value) { return value == pivot; });
      if (rank < front.weight || front.size == entries.size()) return pivot;
    }
    if (rank < front.weight) {
      entries = entries.first(front.size);
    } else {
      entries = entries.subspan(front.size);
      rank -= front.weight;
    }
  }
  sort_weighted(entries);
  return value_at_rank(entries, rank);
}

}  // namespace varve
