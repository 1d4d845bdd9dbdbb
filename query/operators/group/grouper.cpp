#include "query/operators/group/grouper.h"

#include <algorithm>

#include "core/types/dispatch.h"

namespace varve {
namespace {

constexpr size_t kCachedGroups = 32 << 10;

// Empty unless a lone key of integers comes in runs, as a rounded time or the first column of a table's order does.
std::vector<uint32_t> starts_of_long_runs(std::span<const Vector> keys) {
  constexpr size_t kLeastAverageRun = 16;
  constexpr size_t kGrace = 16;  // Runs, so that a few short ones at the start decide nothing.
  if (keys.size() != 1 || !keys[0].is_flat() || keys[0].nulls() || keys[0].type().physical() > Physical::i64) return {};
  return dispatch_width(keys[0].type().width(), [&]<typename T>() -> std::vector<uint32_t> {
    const T* const values = keys[0].data().as<T>();
    std::vector<uint32_t> starts = {0};
    for (uint32_t row = 1, rows = keys[0].size(); row < rows; ++row) {
      if (values[row] == values[row - 1]) continue;
      if (starts.size() > kGrace + row / kLeastAverageRun) return {};
      starts.push_back(row);
    }
    return starts;
  });
}

}  // namespace

Grouper::Grouper(const KeyLayout& layout, size_t payload_bytes, Mode mode)
    : layout_(layout),
      store_(layout.shape(), payload_bytes),
      index_(layout.shape()),
      index_limit_(mode == Mode::exact ? SIZE_MAX : kCachedGroups) {}

std::span<char* const> Grouper::find_groups(std::span<const Vector> keys, size_t rows) {
  const DenseKeys::Outcome outcome = dense_.number(keys, rows);
  if (outcome == DenseKeys::Outcome::renumbered) group_by_number_ = Buffer::zeroed(dense_.range() * sizeof(char*));
  if (outcome != DenseKeys::Outcome::unsuitable) {
    find_by_number(keys);
  } else if (const std::vector<uint32_t> starts = starts_of_long_runs(keys); !starts.empty()) {
    find_by_run(keys[0], starts);
  } else {
    find_by_hash(keys, rows, groups_);
  }
  return groups_;
}

std::span<char* const> Grouper::find_known_groups(std::span<const Vector> keys, size_t rows) {
  layout_.pack(keys, rows, packed_);
  groups_.resize(rows);
  for (const uint64_t hash : packed_.hashes) index_.prefetch(hash);
  const size_t words = layout_.shape().words();
  for (size_t row = 0; row < rows; ++row) groups_[row] = index_.find(&packed_.words[row * words], packed_.hashes[row]);
  return groups_;
}

size_t Grouper::peak_bytes() const { return bytes() + (index_limit_ > kCachedGroups ? 2 * index_.bytes() : 0); }

// Only the first row with each number is hashed.
void Grouper::find_by_number(std::span<const Vector> keys) {
  const std::span<const uint32_t> numbers = dense_.numbers();
  groups_.resize(numbers.size());
  char** const known = group_by_number_.as<char*>();
  char** const groups = groups_.data();
  bool all_known = true;
  for (size_t row = 0; row < numbers.size(); ++row) {
    groups[row] = known[numbers[row]];
    all_known &= groups[row] != nullptr;
  }
  if (all_known) return;

  static char pending;
  std::vector<uint32_t> first_rows(numbers.size());
  size_t count = 0;
  for (uint32_t row = 0; row < numbers.size(); ++row) {
    char*& group = known[numbers[row]];
    first_rows[count] = row;
    count += group == nullptr;
    group = group ? group : &pending;
  }
  first_rows.resize(count);

  std::vector<Vector> new_keys;
  for (const Vector& key : keys) new_keys.push_back(key.take(first_rows));
  std::vector<char*> found;
  find_by_hash(new_keys, count, found);
  for (size_t i = 0; i < count; ++i) known[numbers[first_rows[i]]] = found[i];
  for (size_t row = 0; row < numbers.size(); ++row) groups[row] = known[numbers[row]];
}

void Grouper::find_by_run(const Vector& key, std::span<const uint32_t> starts) {
  const Vector firsts = key.take(starts);
  std::vector<char*> found;
  find_by_hash({&firsts, 1}, starts.size(), found);
  groups_.resize(key.size());
  for (size_t run = 0; run < starts.size(); ++run) {
    const size_t end = run + 1 < starts.size() ? starts[run + 1] : key.size();
    std::fill(groups_.data() + starts[run], groups_.data() + end, found[run]);
  }
}

void Grouper::find_by_hash(std::span<const Vector> keys, size_t rows, std::vector<char*>& groups) {
  layout_.pack(keys, rows, packed_);
  groups.resize(rows);
  const uint64_t* const hashes = packed_.hashes.data();
  const auto key_at = [words = packed_.words.data(), stride = layout_.shape().words()](size_t row) {
    return words + row * stride;
  };
  const auto add = [&](size_t row) { return store_.add(key_at(row), hashes[row]); };

  if (index_.size() > 0 && index_.size() + rows > index_limit_) handle_full_index();
  if (rows_to_bypass_ > 0) {
    rows_to_bypass_ -= std::min(rows, rows_to_bypass_);
    for (size_t row = 0; row < rows; ++row) groups[row] = add(row);
    return;
  }
  rows_indexed_ += rows;
  index_.reserve(index_.size() + rows);
  index_.find_or_add(rows, key_at, hashes, groups.data(), add);
}

void Grouper::handle_full_index() {
  if (has_many_repeated_groups()) {
    index_limit_ *= 4;
    return;
  }
  const bool nearly_all_new = index_.size() > rows_indexed_ / 10 * 9;
  if (nearly_all_new) rows_to_bypass_ = 8 * index_limit_;
  rows_indexed_ = 0;
  index_.clear(index_limit_);
}

// Keys that come back only after the index was emptied would fill the memory. One partition is a fair sample of them.
bool Grouper::has_many_repeated_groups() {
  constexpr size_t kTolerated = 3;
  if (store_.size(0) < next_sample_size_) return false;
  std::vector<char*> sample;
  store_.list(0, sample);
  next_sample_size_ = sample.size() + sample.size() / 2;

  std::vector<uint64_t> hashes(sample.size());
  std::ranges::transform(sample, hashes.begin(),
                         [&](char* group) { return layout_.shape().hash(reinterpret_cast<uint64_t*>(group)); });
  std::ranges::sort(hashes);
  const size_t distinct = std::unique(hashes.begin(), hashes.end()) - hashes.begin();
  return sample.size() > kTolerated * distinct;
}

}  // namespace varve
