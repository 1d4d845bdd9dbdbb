#include "storage/scan/scan_filter.h"

#include <algorithm>
#include <chrono>

#include "storage/scan/column_ids.h"

namespace varve {
namespace {

// What is assumed of a conjunct until it has been measured, and as how many rows that counts.
constexpr double kAssumedRows = 256;
constexpr double kAssumedNanosecondsPerRow = 1;
constexpr double kAssumedNanosecondsPerCostlyRow = 30;

}  // namespace

ScanFilter::Conjunct::Conjunct(ExpressionPtr condition, ProvenConjuncts bit)
    : condition_(std::move(condition)),
      bit_(bit),
      columns_(columns_used(condition_)),
      rows_removed_(kAssumedRows / 2),
      nanoseconds_(kAssumedRows *
                   (condition_->is_costly() ? kAssumedNanosecondsPerCostlyRow : kAssumedNanosecondsPerRow)) {}

void ScanFilter::Conjunct::replace(ExpressionPtr condition) {
  condition_ = std::move(condition);
  filter_.reset();
  dictionary_id_ = 0;
}

Rows ScanFilter::Conjunct::select(const Chunk& input) {
  if (!filter_) filter_.emplace(condition_, columns_);
  // A scan gives a dictionary only when it expects to use most of it.
  const bool runs_on_entries = input.columns.size() == 1 && input.columns[0].is_dictionary() &&
                               !condition_->can_throw() && condition_->is_deterministic();
  return runs_on_entries ? select_by_codes(input.columns[0]) : filter_->select(input);
}

Rows ScanFilter::Conjunct::select_by_codes(const Vector& input) {
  if (dictionary_id_ != input.dictionary()->id) {
    const Vector& entries = input.base();
    entry_passes_.assign(entries.size(), 0);
    for (const uint32_t entry : filter_->select({{entries}, entries.size()})) entry_passes_[entry] = 1;
    dictionary_id_ = input.dictionary()->id;
  }
  const Rows codes = input.codes();
  if (selected_.size() < codes.size()) selected_.resize(codes.size());
  const uint8_t* passes = entry_passes_.data();
  uint32_t* out = selected_.data();
#pragma GCC unroll 4
  for (uint32_t row = 0; row < codes.size(); ++row) {
    *out = row;
    out += passes[codes[row]];
  }
  return {selected_.data(), out};
}

void ScanFilter::Conjunct::record(size_t rows, size_t passed, double nanoseconds) {
  rows_removed_ += rows - passed;
  nanoseconds_ += nanoseconds;
}

double ScanFilter::Conjunct::rank() const { return nanoseconds_ / rows_removed_; }

ScanFilter::ScanFilter(const TableSchema& schema, const Expressions& conjuncts, const TopPruner* top)
    : schema_(schema), top_(top) {
  for (size_t i = 0; i < conjuncts.size(); ++i) {
    conjuncts_.push_back(std::make_unique<Conjunct>(conjuncts[i], proof_of(i)));
  }
}

Selection ScanFilter::select(size_t rows, Selection candidates, ProvenConjuncts proven, const ReadColumn& read) {
  if (top_) follow_bound();
  reorder();
  for (const auto& conjunct : conjuncts_) {
    Chunk input{.rows = candidates ? candidates->size() : rows};
    if (input.rows == 0) break;
    if (proven & conjunct->bit()) continue;

    const auto started = std::chrono::steady_clock::now();
    for (const ColumnId id : conjunct->columns())
      input.columns.push_back(read(column_with_id(schema_, id), candidates));
    const Rows passed = conjunct->select(input);
    const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - started;
    conjunct->record(input.rows, passed.size(), spent.count());

    if (passed.size() == input.rows) continue;
    if (!candidates) {
      candidates = passed;
      continue;
    }
    // Narrowing in place is safe: no row moves to a later place, and survivors_ never grows while it is the source.
    if (survivors_.size() < passed.size()) survivors_.resize(passed.size());
    const uint32_t* source = candidates->data();
    std::transform(passed.begin(), passed.end(), survivors_.begin(), [source](uint32_t at) { return source[at]; });
    candidates = Rows(survivors_).first(passed.size());
  }
  return candidates;
}

void ScanFilter::follow_bound() {
  std::optional<Value> bound = top_->bound();
  if (!bound || *bound == bound_) return;
  bound_ = std::move(*bound);
  if (bound_conjunct_) return bound_conjunct_->replace(top_->condition(bound_));
  conjuncts_.insert(conjuncts_.begin(), std::make_unique<Conjunct>(top_->condition(bound_), 0));
  bound_conjunct_ = conjuncts_.front().get();
}

// One that can throw stays behind all that the user wrote before it, which may be its guards.
void ScanFilter::reorder() {
  const auto end = std::find_if(conjuncts_.begin(), conjuncts_.end(), [](const auto& one) { return one->can_throw(); });
  std::sort(conjuncts_.begin(), end, [](const auto& left, const auto& right) { return left->rank() < right->rank(); });
}

}  // namespace varve
