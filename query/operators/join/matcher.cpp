#include "query/operators/join/matcher.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/memory/budget.h"

namespace varve {
namespace {

// Listed or tested in one call, unless a single left row has more.
constexpr size_t kMostPairs = 1 << 20;

// Cuts `rows` into a run for each of `ends`.
void cut_into_runs(Rows rows, std::span<const size_t> ends, std::vector<Rows>& runs) {
  runs.clear();
  size_t start = 0;
  for (const size_t end : ends) {
    runs.push_back(rows.subspan(start, end - start));
    start = end;
  }
}

class ByKeys final : public Matcher {
 public:
  ByKeys(const JoinTable& table, std::span<const size_t> left_keys) : table_(table), left_keys_(left_keys) {}

  void find(const Chunk& left, std::vector<Rows>& matches) override {
    table_.find(pick_columns(left, left_keys_), packed_, matches);
  }

 private:
  const JoinTable& table_;
  const std::span<const size_t> left_keys_;
  PackedKeys packed_;
};

class ByAlternatives final : public Matcher {
 public:
  explicit ByAlternatives(std::vector<ByKeys> alternatives)
      : alternatives_(std::move(alternatives)), found_(alternatives_.size()) {}

  void find(const Chunk& left, std::vector<Rows>& matches) override {
    for (size_t i = 0; i < alternatives_.size(); ++i) alternatives_[i].find(left, found_[i]);
    rows_.clear();
    std::vector<size_t> ends;
    for (size_t row = 0; row < left.rows && rows_.size() < kMostPairs; ++row) {
      append_union(row);
      ends.push_back(rows_.size());
    }
    cut_into_runs(rows_, ends, matches);
  }

 private:
  void append_union(size_t row) {
    union_.clear();
    for (const std::vector<Rows>& found : found_) {
      merged_.clear();
      std::ranges::set_union(union_, found[row], std::back_inserter(merged_));
      std::swap(union_, merged_);
    }
    rows_.insert(rows_.end(), union_.begin(), union_.end());
  }

  std::vector<ByKeys> alternatives_;
  std::vector<std::vector<Rows>> found_;
  std::vector<uint32_t> union_;
  std::vector<uint32_t> merged_;
  std::vector<uint32_t> rows_;
};

// Tests every pair. One row of a side stands as constants beside many of the other, so nothing is gathered.
class ByCondition final : public Matcher {
 public:
  ByCondition(const Chunk& right, PairCondition condition) : right_(right), condition_(std::move(condition)) {}

  bool applies_condition() const override { return true; }

  void find(const Chunk& left, std::vector<Rows>& matches) override {
    const size_t count = std::clamp<size_t>(kMostPairs / std::max<size_t>(right_.rows, 1), 1, left.rows);
    const Chunk first = left.slice(0, count);
    rows_.clear();
    const std::vector<size_t> ends = count > right_.rows ? try_each_right_row(first) : try_each_left_row(first);
    cut_into_runs(rows_, ends, matches);
  }

 private:
  static Chunk repeat(const Chunk& chunk, size_t row, size_t times) {
    Chunk repeated{.rows = times};
    for (const Vector& column : chunk.columns) repeated.columns.push_back(Vector::constant(column, row, times));
    return repeated;
  }

  Rows passing(const Chunk& pairs) {
    if (selected_.size() < pairs.rows) selected_.resize(pairs.rows);
    return {selected_.data(), select_true_rows(condition_(pairs), selected_.data())};
  }

  std::vector<size_t> try_each_left_row(const Chunk& left) {
    constexpr size_t kSliceRows = 4 * kVectorRows;
    std::vector<size_t> ends;
    for (size_t row = 0; row < left.rows; ++row) {
      for (size_t start = 0; start < right_.rows; start += kSliceRows) {
        const size_t count = std::min(kSliceRows, right_.rows - start);
        for (const uint32_t hit : passing(side_by_side(repeat(left, row, count), right_.slice(start, count))))
          rows_.push_back(start + hit);
      }
      ends.push_back(rows_.size());
    }
    return ends;
  }

  // The pairs come by right row, and a counting sort puts them by left row.
  std::vector<size_t> try_each_right_row(const Chunk& left) {
    std::vector<std::pair<uint32_t, uint32_t>> pairs;
    std::vector<size_t> next(left.rows);
    for (size_t row = 0; row < right_.rows; ++row) {
      for (const uint32_t hit : passing(side_by_side(left, repeat(right_, row, left.rows)))) {
        pairs.emplace_back(hit, row);
        ++next[hit];
      }
    }
    std::exclusive_scan(next.begin(), next.end(), next.begin(), size_t{0});
    rows_.resize(pairs.size());
    for (const auto& [left_row, right_row] : pairs) rows_[next[left_row]++] = right_row;
    return next;
  }

  const Chunk& right_;
  const PairCondition condition_;
  std::vector<uint32_t> selected_;
  std::vector<uint32_t> rows_;
};

}  // namespace

MatchIndex::MatchIndex(const Join& join, const Chunk& right, const Execution& execution) : join_(join), right_(right) {
  const auto add_table = [&](std::span<const size_t> keys) {
    tables_.push_back(std::make_unique<JoinTable>(pick_columns(right, keys), execution));
  };
  const auto& alternatives = join.right.alternative_keys;
  if (!join.right.keys.empty() || !join.make_condition) {
    add_table(join.right.keys);
  } else if (!should_spill(0, alternatives.size() * right.rows * kJoinTableBytesPerRow)) {
    // These cannot spill, and testing every pair needs none of them.
    for (const std::vector<size_t>& keys : alternatives) add_table(keys);
  }
}

std::unique_ptr<Matcher> MatchIndex::make_matcher() const {
  if (tables_.empty()) return std::make_unique<ByCondition>(right_, join_.make_condition());
  if (join_.left.alternative_keys.empty()) return std::make_unique<ByKeys>(*tables_[0], join_.left.keys);
  std::vector<ByKeys> alternatives;
  alternatives.reserve(tables_.size());
  for (size_t i = 0; i < tables_.size(); ++i) alternatives.emplace_back(*tables_[i], join_.left.alternative_keys[i]);
  return std::make_unique<ByAlternatives>(std::move(alternatives));
}

Chunk pick_columns(const Chunk& chunk, std::span<const size_t> positions) {
  Chunk picked{.rows = chunk.rows};
  for (const size_t position : positions) picked.columns.push_back(chunk.columns[position]);
  return picked;
}

Chunk side_by_side(Chunk left, Chunk right) {
  std::ranges::move(right.columns, std::back_inserter(left.columns));
  return left;
}

}  // namespace varve
