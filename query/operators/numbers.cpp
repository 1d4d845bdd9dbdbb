#include "query/operators/numbers.h"

#include <algorithm>

#include "core/simd.h"

namespace varve {
namespace {

constexpr uint64_t kMorselRows = 32 * kVectorRows;

VARVE_SIMD void fill_sequence(uint64_t* values, size_t count, uint64_t next, uint64_t step) {
  for (size_t i = 0; i < count; ++i, next += step) values[i] = next;
}

class NumbersCursor final : public Cursor {
 public:
  NumbersCursor(Sequence sequence, Execution& execution) : sequence_(sequence), execution_(execution) {}

  void seek(size_t morsel) override {
    index_ = morsel * kMorselRows;
    left_ = std::min(kMorselRows, sequence_.count - index_);
  }

  std::optional<Chunk> next() override {
    if (left_ == 0) return std::nullopt;
    const size_t rows = std::min<uint64_t>(left_, kVectorRows);
    Vector numbers = Vector::allocate(TypeId::uint64, rows);
    fill_sequence(numbers.mutable_values<uint64_t>().data(), rows, sequence_.first + index_ * sequence_.step,
                  sequence_.step);
    index_ += rows;
    left_ -= rows;
    execution_.progress().read_rows += rows;
    execution_.progress().read_bytes += rows * sizeof(uint64_t);
    return Chunk{{std::move(numbers)}, rows};
  }

 private:
  const Sequence sequence_;
  Execution& execution_;
  uint64_t index_ = 0;
  uint64_t left_ = 0;
};

class Numbers final : public Source {
 public:
  Numbers(Sequence sequence, Execution& execution) : sequence_(sequence), execution_(execution) {}

  size_t start() override {
    const bool is_endless = sequence_.count > INT64_MAX;
    if (!is_endless) execution_.progress().total_rows_to_read += sequence_.count;
    return sequence_.count / kMorselRows + (sequence_.count % kMorselRows != 0);
  }

  std::unique_ptr<Cursor> open() override { return std::make_unique<NumbersCursor>(sequence_, execution_); }

 private:
  const Sequence sequence_;
  Execution& execution_;
};

}  // namespace

SourcePtr make_numbers(Sequence sequence, Execution& execution) {
  return std::make_unique<Numbers>(sequence, execution);
}

}  // namespace varve
