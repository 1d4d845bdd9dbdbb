#include "storage/merge/row_keys.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "core/io/bytes.h"
#include "core/simd.h"
#include "core/types/dispatch.h"
#include "storage/encoding/value_range.h"

namespace varve {
namespace {

// Where one element of the key goes in the words.
struct Field {
  uint64_t origin = 0;
  uint64_t flip = 0;  // All ones for a descending key, where a value counts down from the origin.
  unsigned dropped_bits = 0;
  unsigned shift = 0;
};

template <typename T>
VARVE_SIMD void add_field(const T* __restrict values, size_t count, Field field, uint64_t* __restrict words) {
  for (size_t i = 0; i < count; ++i) {
    const uint64_t distance = ((static_cast<uint64_t>(values[i]) - field.origin) ^ field.flip) - field.flip;
    words[i] |= distance >> field.dropped_bits << field.shift;
  }
}

// Fills words from their highest bits down, one element of the key after another.
class WordPacker {
 public:
  explicit WordPacker(uint64_t* zeroed_words) : words_(zeroed_words) {}

  // Returns whether the column fits whole.
  bool add(const Vector& column, bool descending, bool is_last) {
    if (column.type().is_nested() || column.nulls()) return false;
    return dispatch_scalar(column.type().physical(), [&]<typename T>() {
      if constexpr (std::is_same_v<T, StringRef>) {
        return add_strings(column.values<T>(), descending, is_last);
      } else if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(uint64_t)) {
        return add_integers(column.values<T>(), descending, is_last);
      } else {
        return false;
      }
    });
  }

 private:
  template <typename T>
  bool add_integers(std::span<const T> values, bool descending, bool is_last) {
    const bool needs_no_narrowing = is_last && 8 * sizeof(T) <= free_bits_;
    const auto [least, greatest] = needs_no_narrowing
                                       ? std::pair(std::numeric_limits<T>::min(), std::numeric_limits<T>::max())
                                       : value_range(values.data(), values.size());
    const unsigned bits = std::bit_width(static_cast<uint64_t>(greatest) - static_cast<uint64_t>(least));
    const unsigned kept = std::min(bits, free_bits_);
    free_bits_ -= kept;
    if (kept > 0) {
      const auto origin = static_cast<uint64_t>(descending ? greatest : least);
      add_field(values.data(), values.size(), {origin, descending ? UINT64_MAX : 0, bits - kept, free_bits_}, words_);
    }
    return kept == bits;
  }

  // Short strings become their bytes and their length, and so fit whole. Longer ones give their first eight bytes.
  bool add_strings(std::span<const StringRef> values, bool descending, bool is_last) {
    size_t longest = 1;
    for (const StringRef& text : values) longest = std::max(longest, text.size());
    const bool are_short = longest < sizeof(uint64_t);
    const Buffer buffer = Buffer::allocate_for<uint64_t>(values.size());
    const std::span starts(buffer.as<uint64_t>(), values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const uint64_t start = __builtin_bswap64(load_unaligned<uint64_t>(values[i].data()));
      starts[i] = are_short ? start >> (64 - 8 * longest) << 3 | values[i].size() : start;
    }
    return add_integers<uint64_t>(starts, descending, is_last) && are_short;
  }

  uint64_t* const words_;
  unsigned free_bits_ = 64;
};

// The rows of one sorted run that are yet to be merged.
struct Run {
  uint32_t next = 0;
  uint32_t end = 0;
};

}  // namespace

RowKeys::RowKeys(Chunk keys, std::vector<SortKey> order)
    : keys_(std::move(keys)),
      order_(std::move(order)),
      word_buffer_(Buffer::zeroed(keys_.rows * sizeof(uint64_t))),
      words_(word_buffer_.as<uint64_t>()) {
  if (keys_.rows > 1) pack_words();
}

void RowKeys::pack_words() {
  WordPacker packer(words_);
  auto key = order_.begin();
  while (key != order_.end() &&
         packer.add(keys_.columns[key->column], key->order.descending, key + 1 == order_.end())) {
    ++key;
  }
  unpacked_.assign(key, order_.end());
}

bool RowKeys::is_sorted() const {
  for (uint32_t row = 1; row < keys_.rows; ++row) {
    if (compare(row - 1, row) > 0) return false;
  }
  return true;
}

// The rows of each of `count` ranges of words, which a sample makes about equally full.
std::vector<std::vector<uint32_t>> RowKeys::split_into_ranges(size_t count) const {
  constexpr size_t kSamplesPerRange = 32;
  std::vector<uint64_t> sample(count * kSamplesPerRange);
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = words_[i * keys_.rows / sample.size()];
  std::sort(sample.begin(), sample.end());

  std::vector<std::vector<uint32_t>> ranges(count);
  for (uint32_t row = 0; row < keys_.rows; ++row) {
    size_t range = 0;
    for (size_t step = count / 2; step > 0; step /= 2) {
      range += step * (words_[row] >= sample[(range + step) * kSamplesPerRange]);
    }
    ranges[range].push_back(row);
  }
  return ranges;
}

std::vector<uint32_t> RowKeys::sorted(const Execution& execution) const {
  std::vector<uint32_t> result(keys_.rows);
  if (is_sorted()) {
    std::iota(result.begin(), result.end(), 0);
    return result;
  }

  // The words take the place of the keys that they cover.
  Chunk reduced{{Vector::wrap(TypeId::uint64, word_buffer_, keys_.rows)}, keys_.rows};
  std::vector<SortKey> reduced_order(1);
  for (const SortKey& key : unpacked_) {
    reduced_order.push_back({reduced.columns.size(), key.order});
    reduced.columns.push_back(keys_.columns[key.column]);
  }

  // A range of this size is sorted within the CPU's cache.
  constexpr size_t kRangeRows = 32 * 1024;
  const auto ranges = split_into_ranges(std::bit_ceil(keys_.rows / kRangeRows));
  std::vector<size_t> starts = {0};
  for (const auto& range : ranges) starts.push_back(starts.back() + range.size());
  execution.for_each(ranges.size(), [&](size_t, size_t i) {
    const std::vector<uint32_t> order = sort_rows(reduced.take(ranges[i]).columns, ranges[i].size(), reduced_order);
    std::transform(order.begin(), order.end(), result.begin() + starts[i], [&](uint32_t at) { return ranges[i][at]; });
  });
  return result;
}

// The first row after `start` that does not precede `rival`. Gallops, so a long lead costs few comparisons.
uint32_t RowKeys::end_of_lead(uint32_t start, uint32_t end, uint32_t rival) const {
  uint32_t leads = start;
  uint32_t step = 1;
  for (; step < end - leads && precedes(leads + step, rival); step *= 2) leads += step;
  for (step /= 2; step > 0; step /= 2) leads += step * (step < end - leads && precedes(leads + step, rival));
  return leads + 1;
}

std::vector<uint32_t> RowKeys::merged(std::span<const uint32_t> run_ends) const {
  std::vector<Run> heap;
  for (uint32_t start = 0; const uint32_t end : run_ends) {
    if (start < end) heap.push_back({start, end});
    start = end;
  }
  const auto is_later = [&](const Run& left, const Run& right) { return precedes(right.next, left.next); };
  std::make_heap(heap.begin(), heap.end(), is_later);

  std::vector<uint32_t> result(keys_.rows);
  uint32_t* out = result.data();
  while (!heap.empty()) {
    // The leader gives rows until it reaches the better of its children, and then sinks.
    Run leader = heap[0];
    const size_t rival = heap.size() > 2 && is_later(heap[1], heap[2]) ? 2 : 1;
    const uint32_t end = rival < heap.size() ? end_of_lead(leader.next, leader.end, heap[rival].next) : leader.end;
    std::iota(out, out + (end - leader.next), leader.next);
    out += end - leader.next;
    leader.next = end;
    if (leader.next == leader.end) {
      std::pop_heap(heap.begin(), heap.end(), is_later);
      heap.pop_back();
      continue;
    }
    size_t place = 0;
    for (size_t child = rival; child < heap.size() && (place == 0 || is_later(leader, heap[child]));) {
      heap[place] = heap[child];
      place = child;
      child = 2 * place + 1;
      child += child + 1 < heap.size() && is_later(heap[child], heap[child + 1]);
    }
    heap[place] = leader;
  }
  return result;
}

std::vector<Tie> RowKeys::ties(Rows order) const {
  std::vector<Tie> found;
  const uint64_t* const words = words_;
  uint64_t word = order.empty() ? 0 : words[order[0]];
#pragma GCC unroll 4
  for (uint32_t i = 1; i < order.size(); ++i) {
    const uint64_t previous = std::exchange(word, words[order[i]]);
    if (word != previous || compare(order[i - 1], order[i]) != 0) continue;
    if (found.empty() || found.back().start + found.back().size != i) found.push_back({i - 1, 1});
    ++found.back().size;
  }
  return found;
}

}  // namespace varve
