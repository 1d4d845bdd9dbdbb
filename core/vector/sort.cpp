// Rows are sorted one key at a time: each value becomes a 64-bit word with the same order, the words are radix
// sorted, and only runs of equal words go on to the next word or key.
#include "core/vector/sort.h"

#include <pdqsort.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/types/dispatch.h"
#include "core/vector/sort_word.h"

namespace varve {
namespace {

int compare_missing(bool left, bool right, SortOrder order) {
  const int last = static_cast<int>(left) - static_cast<int>(right);
  return order.nulls_first ? -last : last;
}

template <typename T>
int compare_values(const T& left, const T& right, SortOrder order) {
  int result = 0;
  if constexpr (std::is_same_v<T, StringRef>) {
    result = left.compare(right);
  } else {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(left) || std::isnan(right)) return compare_missing(std::isnan(left), std::isnan(right), order);
    }
    result = static_cast<int>(left > right) - static_cast<int>(left < right);
  }
  return order.descending ? -result : result;
}

int compare_arrays(const Vector& left, size_t left_row, const Vector& right, size_t right_row, SortOrder order) {
  const uint32_t left_start = left.offsets()[left_row];
  const uint32_t right_start = right.offsets()[right_row];
  const uint32_t left_size = left.offsets()[left_row + 1] - left_start;
  const uint32_t right_size = right.offsets()[right_row + 1] - right_start;
  for (size_t i = 0; i < std::min(left_size, right_size); ++i) {
    const int result = compare_rows(left.elements(), left_start + i, right.elements(), right_start + i, order);
    if (result != 0) return result;
  }
  return compare_values(left_size, right_size, order);
}

struct Entry {
  uint64_t word;
  uint32_t row;

  bool operator<(const Entry& other) const { return word != other.word ? word < other.word : row < other.row; }
};
using Entries = std::span<Entry>;

class Sorter {
 public:
  Sorter(std::span<const Vector> columns, std::span<const SortKey> keys, Entry* scratch)
      : columns_(columns), keys_(keys), scratch_(scratch) {}

  // Requires that the entries are equal in the keys before `key`, and in the order of their rows.
  void sort(Entries entries, size_t key) {
    if (entries.size() < 2 || key == keys_.size()) return;
    const Vector& column = columns_[keys_[key].column];
    if (column.is_constant()) return sort(entries, key + 1);
    if (column.type().is_nested()) return sort_by_comparison(entries, key);
    if (!column.base().nulls()) return sort_values(entries, key, 0);

    const bool nulls_first = keys_[key].order.nulls_first;
    for (Entry& entry : entries) entry.word = column.is_null(entry.row) != nulls_first;
    sort_words(entries);
    for_each_run(entries,
                 [&](Entries run) { column.is_null(run[0].row) ? sort(run, key + 1) : sort_values(run, key, 0); });
  }

 private:
  // Past this, long strings with a common start would recurse too deeply.
  static constexpr size_t kDeepestLevel = 32;

  template <typename Action>
  static void for_each_run(Entries entries, Action action) {
    for (size_t start = 0, end = 1; start < entries.size(); start = end++) {
      while (end < entries.size() && entries[end].word == entries[start].word) ++end;
      if (end - start > 1) action(entries.subspan(start, end - start));
    }
  }

  void sort_values(Entries entries, size_t key, size_t level) {
    if (level == kDeepestLevel) return sort_by_comparison(entries, key);
    const Vector& column = columns_[keys_[key].column];
    const SortOrder order = keys_[key].order;
    dispatch_scalar(column.type().physical(), [&]<typename T>() {
      const T* values = column.base().values<T>().data();
      for (Entry& entry : entries) entry.word = sort_word(values[column.base_row(entry.row)], level, order);
    });
    sort_words(entries);

    const bool is_string = column.type().physical() == Physical::string;
    const bool has_second_word = !is_string && level == 0 && column.type().width() == 16;
    if (!is_string && !has_second_word && key + 1 == keys_.size()) return;
    for_each_run(entries, [&](Entries run) {
      const auto remaining = static_cast<uint8_t>(order.descending ? ~run[0].word : run[0].word);
      const bool has_more = is_string ? remaining > kStringWordBytes : has_second_word;
      has_more ? sort_values(run, key, level + 1) : sort(run, key + 1);
    });
  }

  void sort_by_comparison(Entries entries, size_t key) {
    pdqsort(entries.begin(), entries.end(), [&](const Entry& left, const Entry& right) {
      const int result = compare_rows(columns_, left.row, columns_, right.row, keys_.subspan(key));
      return result != 0 ? result < 0 : left.row < right.row;
    });
  }

  // A stable radix sort on the highest bits in which the words differ.
  void sort_words(Entries entries) {
    constexpr size_t kFewEntries = 48;
    constexpr int kMostBits = 11;
    if (entries.size() <= kFewEntries) return pdqsort(entries.begin(), entries.end());
    if (std::is_sorted(entries.begin(), entries.end())) return;

    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (const Entry& entry : entries) {
      low = std::min(low, entry.word);
      high = std::max(high, entry.word);
    }
    const int bits = std::min<int>(kMostBits, std::bit_width(entries.size()) - 1);
    const int shift = std::max<int>(0, std::bit_width(high - low) - bits);

    std::vector<uint32_t> ends(((high - low) >> shift) + 1);
    for (const Entry& entry : entries) ++ends[(entry.word - low) >> shift];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
    for (const Entry& entry : entries) scratch_[ends[(entry.word - low) >> shift]++] = entry;
    std::copy_n(scratch_, entries.size(), entries.begin());

    if (shift == 0) return;
    uint32_t start = 0;
    for (const uint32_t end : ends) {
      if (end - start > 1) sort_words(entries.subspan(start, end - start));
      start = end;
    }
  }

  std::span<const Vector> columns_;
  std::span<const SortKey> keys_;
  Entry* scratch_;
};

}  // namespace

int compare_rows(const Vector& left, size_t left_row, const Vector& right, size_t right_row, SortOrder order) {
  if (!left.is_flat() || !right.is_flat()) {
    return compare_rows(left.base(), left.base_row(left_row), right.base(), right.base_row(right_row), order);
  }
  const bool left_is_null = left.nulls() && left.nulls()[left_row];
  const bool right_is_null = right.nulls() && right.nulls()[right_row];
  if (left_is_null || right_is_null) return compare_missing(left_is_null, right_is_null, order);

  if (left.type().physical() == Physical::array) return compare_arrays(left, left_row, right, right_row, order);
  if (left.type().physical() == Physical::tuple) {
    for (size_t i = 0; i < left.fields().size(); ++i) {
      if (const int result = compare_rows(left.fields()[i], left_row, right.fields()[i], right_row, order))
        return result;
    }
    return 0;
  }
  return dispatch_scalar(left.type().physical(), [&]<typename T>() {
    return compare_values(left.values<T>()[left_row], right.values<T>()[right_row], order);
  });
}

int compare_rows(std::span<const Vector> left, size_t left_row, std::span<const Vector> right, size_t right_row,
                 std::span<const SortKey> keys) {
  for (const auto& [column, order] : keys) {
    if (const int result = compare_rows(left[column], left_row, right[column], right_row, order)) return result;
  }
  return 0;
}

std::vector<uint32_t> sort_rows(std::span<const Vector> columns, size_t rows, std::span<const SortKey> keys) {
  if (rows > UINT32_MAX) throw Error(ErrorCode::TOO_MANY_ROWS, "Cannot sort {} rows at once. Add a LIMIT", rows);
  const Buffer memory = Buffer::allocate_for<Entry>(2 * rows);
  const Entries entries(memory.as<Entry>(), rows);
  for (uint32_t row = 0; row < rows; ++row) entries[row].row = row;
  Sorter(columns, keys, entries.data() + rows).sort(entries, 0);

  std::vector<uint32_t> order(rows);
  for (size_t i = 0; i < rows; ++i) order[i] = entries[i].row;
  return order;
}

}  // namespace varve
