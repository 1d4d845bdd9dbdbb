#include "query/operators/join/hash_join.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/types/dispatch.h"
#include "query/operators/join/matcher.h"
#include "query/operators/sort.h"
#include "storage/encoding/deduplicate.h"

namespace varve {
namespace {

// What a kind and a strictness mean for single rows.
struct JoinRules {
  explicit JoinRules(const Join& join) {
    const bool is_right = join.kind == JoinKind::right;
    const bool picks_one = join.strictness == JoinStrictness::any || join.strictness == JoinStrictness::semi;
    const bool is_outer = join.strictness != JoinStrictness::semi;
    gives_pairs = join.strictness != JoinStrictness::anti;
    gives_lone_left = is_outer && (join.kind == JoinKind::left || join.kind == JoinKind::full);
    gives_lone_right = is_outer && (is_right || join.kind == JoinKind::full);
    left_once = !is_right && join.strictness != JoinStrictness::all;
    right_once = picks_one && join.kind != JoinKind::left;
    tracks_right = right_once || gives_lone_right;
  }

  bool gives_pairs;
  bool gives_lone_left;
  bool gives_lone_right;
  bool left_once;   // Only a left row's first match counts.
  bool right_once;  // A right row goes to the first left row that claims it.
  bool tracks_right;
};

Chunk defaults(std::span<const Type> types, size_t rows) {
  Chunk chunk{.rows = rows};
  for (const Type& type : types) chunk.columns.push_back(Vector::constant(type, type.default_value(), rows));
  return chunk;
}

// As codes, strings that repeat are cheaper to gather, and later steps work on each only once.
Vector encode_if_repetitive(const Vector& column) {
  constexpr size_t kSampleRows = 8 * kVectorRows;
  constexpr size_t kLeastRepeats = 8;
  if (column.type().physical() != Physical::string || !column.is_flat()) return column;
  const Vector sample = deduplicate(column.slice(0, std::min(kSampleRows, column.size())));
  if (sample.base().size() * kLeastRepeats > sample.size()) return column;
  return sample.size() == column.size() ? sample : deduplicate(column);
}

// The right input, and what the cursors share.
struct BuildSide {
  BuildSide(const Join& join, Chunk input, const Execution& execution)
      : rows(std::move(input)),
        outputs(pick_columns(rows, join.right.outputs)),
        index(join, rows, execution),
        used(rows.rows) {
    if (JoinRules(join).gives_lone_left) {
      outputs = concatenate(std::vector{outputs, pick_columns(defaults(join.right.types, 1), join.right.outputs)});
    }
    execution.for_each(outputs.columns.size(),
                       [&](size_t, size_t i) { outputs.columns[i] = encode_if_repetitive(outputs.columns[i]); });
  }

  uint32_t no_row() const { return rows.rows; }

  Chunk rows;
  Chunk outputs;  // With a row of defaults at no_row(), where unmatched left rows are given.
  MatchIndex index;
  std::vector<std::atomic<bool>> used;
  std::atomic<size_t> morsels_left = 0;
};

class JoinCursor final : public Cursor {
 public:
  JoinCursor(const Join& join, BuildSide& right, std::unique_ptr<Cursor> left, const Execution& execution)
      : join_(join),
        rules_(join),
        right_(right),
        left_(std::move(left)),
        matcher_(right.index.make_matcher()),
        condition_(join.make_condition && !matcher_->applies_condition() ? join.make_condition() : nullptr),
        execution_(execution) {}

  void seek(size_t morsel) override {
    if (left_) left_->seek(morsel);
    probing_ = true;
  }

  std::optional<Chunk> next() override {
    while (probing_) {
      if (row_ == chunk_.rows && !read_left_chunk()) {
        probing_ = false;
        // Only the cursor that finishes the last morsel knows which right rows were never matched.
        if (--right_.morsels_left == 0 && rules_.gives_lone_right) next_lone_right_ = 0;
        break;
      }
      execution_.check();
      if (is_lookup_) {
        list_lookups();
      } else {
        list_candidates();
        if (condition_) apply_condition();
        choose_pairs();
      }
      if (!left_rows_.empty()) return gather_pairs();
    }
    return next_lone_right_rows();
  }

 private:
  bool read_left_chunk() {
    if (waiting_.rows == 0) {
      auto chunk = left_ ? left_->next() : std::nullopt;
      if (!chunk) return false;
      waiting_ = std::move(*chunk);
    }
    chunk_ = std::exchange(waiting_, {});
    matcher_->find(chunk_, matches_);
    if (matches_.size() < chunk_.rows) {
      waiting_ = chunk_.slice(matches_.size(), chunk_.rows - matches_.size());
      chunk_ = chunk_.slice(0, matches_.size());
    }
    row_ = 0;
    for (size_t row = 0; join_.asof && row < chunk_.rows; ++row) matches_[row] = nearest(row, matches_[row]);
    const auto is_single = [](Rows matches) { return matches.size() <= 1; };
    is_lookup_ = !condition_ && !rules_.tracks_right && (rules_.left_once || std::ranges::all_of(matches_, is_single));
    if (is_lookup_ || join_.make_condition) return true;
    for (Rows& matches : matches_) matches = matches.empty() ? matches : worth_listing(matches);
    return true;
  }

  // The whole chunk at once, with no branch on whether a row has its match.
  void list_lookups() {
    left_rows_.resize(chunk_.rows);
    right_rows_.resize(chunk_.rows);
    const uint32_t no_row = right_.no_row();
    const std::array<size_t, 2> gives = {rules_.gives_lone_left, rules_.gives_pairs};
    size_t kept = 0;
    for (uint32_t row = 0; row < left_rows_.size(); ++row) {
      const Rows matches = matches_[row];
      left_rows_[kept] = row;
      right_rows_[kept] = *(matches.empty() ? &no_row : matches.data());
      kept += gives[!matches.empty()];
    }
    left_rows_.resize(kept);
    right_rows_.resize(kept);
    row_ = chunk_.rows;
  }

  // With no condition to test, some joins need not look at every match.
  Rows worth_listing(Rows matches) const {
    if (rules_.left_once) return matches.first(1);
    const bool claimed = (rules_.right_once || !rules_.gives_pairs) && right_.used[matches[0]];
    return claimed ? Rows() : matches;
  }

  // The right rows are sorted so that the nearest is the last one that is not past the left value.
  Rows nearest(size_t row, Rows matches) const {
    const AsofCondition& asof = *join_.asof;
    const Vector& wanted = chunk_.columns[asof.left_column];
    if (wanted.is_null(row)) return {};
    const Vector& offered = right_.rows.columns[asof.right_column];
    const auto end_by = [&](const auto& compare_with_wanted) {
      return std::ranges::partition_point(matches, [&](uint32_t match) {
        const int order = compare_with_wanted(match);
        return asof.strict ? order < 0 : order <= 0;
      });
    };
    const auto end_by_time = [&]<typename T>() {
      const T* const times = offered.values<T>().data();
      const T time = wanted.base().values<T>()[wanted.base_row(row)];
      const int sign = asof.right_is_later ? -1 : 1;
      return end_by([=](uint32_t match) { return sign * (int{times[match] > time} - int{times[match] < time}); });
    };
    const auto end =
        offered.type().is_temporal() && offered.is_flat() && !offered.nulls()
            ? dispatch_integer(offered.type().physical(), end_by_time)
            : end_by([&](uint32_t match) { return compare_rows(offered, match, wanted, row, {asof.right_is_later}); });
    return end == matches.begin() ? Rows() : Rows(end - 1, end);
  }

  // Lists pairs with equal keys until a chunk is full. A pair with no_row() closes each left row.
  void list_candidates() {
    left_rows_.clear();
    right_rows_.clear();
    while (row_ < chunk_.rows && left_rows_.size() < 2 * kVectorRows) {
      Rows& matches = matches_[row_];
      const bool closes = matches.empty();
      left_rows_.push_back(row_);
      right_rows_.push_back(closes ? right_.no_row() : matches[0]);
      matches = matches.subspan(closes ? 0 : 1);
      row_ += closes;
    }
  }

  // Drops the pairs that fail the condition.
  void apply_condition() {
    std::vector<uint32_t> lefts;
    std::vector<uint32_t> rights;
    for (size_t i = 0; i < left_rows_.size(); ++i) {
      if (right_rows_[i] == right_.no_row()) continue;
      lefts.push_back(left_rows_[i]);
      rights.push_back(right_rows_[i]);
    }
    if (lefts.empty()) return;
    std::vector<uint32_t> passing(lefts.size());
    const Vector verdicts = condition_(side_by_side(chunk_.take(lefts), right_.rows.take(rights)));
    passing.resize(select_true_rows(verdicts, passing.data()));

    auto next_passing = passing.begin();
    uint32_t tested = 0;
    keep_pairs([&](uint32_t right_row) {
      if (right_row == right_.no_row()) return true;
      const bool passes = next_passing != passing.end() && *next_passing == tested;
      ++tested;
      next_passing += passes;
      return passes;
    });
  }

  void choose_pairs() {
    keep_pairs([&](uint32_t right_row) {
      if (right_row == right_.no_row()) return !std::exchange(row_matched_, false) && rules_.gives_lone_left;
      if (std::exchange(row_matched_, true) && rules_.left_once) return false;
      if (!rules_.tracks_right) return rules_.gives_pairs;
      std::atomic<bool>& used = right_.used[right_row];
      const bool was_used = used.load(std::memory_order_relaxed) || used.exchange(true);
      return rules_.gives_pairs && !(was_used && rules_.right_once);
    });
  }

  template <typename Predicate>
  void keep_pairs(Predicate keep) {
    size_t kept = 0;
    for (size_t i = 0; i < left_rows_.size(); ++i) {
      left_rows_[kept] = left_rows_[i];
      right_rows_[kept] = right_rows_[i];
      kept += keep(right_rows_[i]);
    }
    left_rows_.resize(kept);
    right_rows_.resize(kept);
  }

  Chunk gather_pairs() const {
    const Chunk left = pick_columns(chunk_, join_.left.outputs);
    const bool keeps_all = is_lookup_ && left_rows_.size() == left.rows;
    return side_by_side(keeps_all ? left : left.take(left_rows_), right_.outputs.take(right_rows_));
  }

  std::optional<Chunk> next_lone_right_rows() {
    std::vector<uint32_t> rows;
    for (; next_lone_right_ < right_.rows.rows && rows.size() < kVectorRows; ++next_lone_right_) {
      if (!right_.used[next_lone_right_]) rows.push_back(next_lone_right_);
    }
    if (rows.empty()) return std::nullopt;
    return side_by_side(pick_columns(defaults(join_.left.types, rows.size()), join_.left.outputs),
                        right_.outputs.take(rows));
  }

  const Join& join_;
  const JoinRules rules_;
  BuildSide& right_;
  std::unique_ptr<Cursor> left_;  // Null if the left input has no morsels.
  const std::unique_ptr<Matcher> matcher_;
  PairCondition condition_;  // Null if the matcher leaves nothing to test.
  const Execution& execution_;

  bool probing_ = false;
  Chunk chunk_;
  Chunk waiting_;              // The left rows after chunk_ that the matcher has yet to see.
  std::vector<Rows> matches_;  // For each row of the chunk, those not listed yet.
  bool is_lookup_ = false;     // Each row of the chunk gives at most one, whatever other rows do.
  size_t row_ = 0;
  bool row_matched_ = false;
  std::vector<uint32_t> left_rows_;
  std::vector<uint32_t> right_rows_;
  size_t next_lone_right_ = SIZE_MAX;
};

class HashJoin final : public Source {
 public:
  HashJoin(const Join& join, Source& left, std::optional<Chunk> right, const Execution& execution)
      : join_(join), left_(left), execution_(execution), right_(join, in_probing_order(std::move(right)), execution) {}

  size_t start() override {
    const bool gives_nothing = right_.rows.rows == 0 && !JoinRules(join_).gives_lone_left;
    left_morsels_ = gives_nothing ? 0 : left_.start();
    return right_.morsels_left = std::max<size_t>(left_morsels_, 1);
  }

  std::unique_ptr<Cursor> open() override {
    return std::make_unique<JoinCursor>(join_, right_, left_morsels_ > 0 ? left_.open() : nullptr, execution_);
  }

 private:
  Chunk in_probing_order(std::optional<Chunk> rows) const {
    if (!rows) return concatenate(std::vector{defaults(join_.right.types, 0)});
    if (!join_.asof) return std::move(*rows);
    const SortKey key{join_.asof->right_column, {.descending = join_.asof->right_is_later}};
    return rows->take(sort_in_parallel(*rows, {&key, 1}, execution_));
  }

  const Join& join_;
  Source& left_;
  const Execution& execution_;
  BuildSide right_;
  size_t left_morsels_ = 0;
};

}  // namespace

SourcePtr make_hash_join(const Join& join, Source& left, std::optional<Chunk> right, const Execution& execution) {
  return std::make_unique<HashJoin>(join, left, std::move(right), execution);
}

}  // namespace varve
