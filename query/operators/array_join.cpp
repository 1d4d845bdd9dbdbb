#include "query/operators/array_join.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "query/operators/shapes/compose.h"

namespace varve {
namespace {

uint32_t first_element(const Vector& array, size_t row) { return array.base().offsets()[array.base_row(row)]; }

uint32_t array_size(const Vector& array, size_t row) {
  return array.base().offsets()[array.base_row(row) + 1] - first_element(array, row);
}

Vector with_default_at_end(const Vector& elements) {
  const Type& type = elements.type();
  const Vector pieces[] = {elements, Vector::constant(type, type.default_value(), 1)};
  return concatenate(type, pieces);
}

// The rows of one input chunk, kVectorRows at a time.
class Unnesting {
 public:
  Unnesting(Chunk chunk, size_t arrays, bool keep_empty, const Execution& execution)
      : carried_(std::move(chunk)), keep_empty_(keep_empty), execution_(execution) {
    arrays_.assign(carried_.columns.end() - arrays, carried_.columns.end());
    carried_.columns.resize(carried_.columns.size() - arrays);
    require_equal_sizes();
    for (const Vector& array : arrays_) {
      const Vector& elements = array.base().elements();
      elements_.push_back(keep_empty ? with_default_at_end(elements) : elements);
    }
  }

  std::optional<Chunk> operator()() {
    execution_.check();  // A later filter may drop billions of these rows before one reaches another check.
    if (!keep_empty_ && std::ranges::all_of(arrays_, &Vector::is_flat)) return next_elements();
    choose_rows();
    if (rows_.empty()) return std::nullopt;
    Chunk result = carried_.take(rows_);
    for (size_t array = 0; array < arrays_.size(); ++array) result.columns.push_back(take_elements(array));
    return result;
  }

 private:
  static constexpr uint32_t kNoElement = UINT32_MAX;

  void require_equal_sizes() const {
    for (size_t array = 1; array < arrays_.size(); ++array) {
      for (size_t row = 0; row < carried_.rows; ++row) {
        const uint32_t expected = array_size(arrays_[0], row);
        const uint32_t found = array_size(arrays_[array], row);
        if (found == expected) continue;
        throw Error(ErrorCode::SIZES_OF_ARRAYS_DONT_MATCH,
                    "The arrays of one ARRAY JOIN must have equal sizes, but a row has {} and {} elements. "
                    "Use arrayResize, or a separate ARRAY JOIN for each array.",
                    expected, found);
      }
    }
  }

  // The elements of flat arrays are already the new rows, in order.
  std::optional<Chunk> next_elements() {
    const std::span<const uint32_t> offsets = arrays_[0].offsets();
    const size_t count = std::min<size_t>(kVectorRows, offsets.back() - position_);
    if (count == 0) return std::nullopt;

    // Each element's row is the last that starts at or before it.
    rows_.assign(count, 0);
    rows_[0] = row_;
    for (; offsets[row_ + 1] < position_ + count; ++row_) ++rows_[offsets[row_ + 1] - position_];
    std::inclusive_scan(rows_.begin(), rows_.end(), rows_.begin());

    Chunk result = carried_.take(rows_);
    for (const Vector& elements : elements_) result.columns.push_back(elements.slice(position_, count));
    position_ += count;
    return result;
  }

  void choose_rows() {
    rows_.clear();
    positions_.clear();
    while (row_ < carried_.rows && rows_.size() < kVectorRows) {
      const uint32_t size = array_size(arrays_[0], row_);
      if (size == 0 && keep_empty_) positions_.push_back(kNoElement);
      while (position_ < size && positions_.size() < kVectorRows) positions_.push_back(position_++);
      rows_.resize(positions_.size(), row_);
      if (position_ < size) break;
      position_ = 0;
      ++row_;
    }
  }

  Vector take_elements(size_t array) const {
    const auto default_element = static_cast<uint32_t>(elements_[array].size() - 1);
    std::vector<uint32_t> picked(rows_.size());
    for (size_t i = 0; i < picked.size(); ++i) {
      const bool absent = positions_[i] == kNoElement;
      picked[i] = absent ? default_element : first_element(arrays_[array], rows_[i]) + positions_[i];
    }
    return elements_[array].take(picked);
  }

  Chunk carried_;
  bool keep_empty_;
  const Execution& execution_;
  std::vector<Vector> arrays_;
  std::vector<Vector> elements_;

  // Where the next chunk starts. For flat arrays the position counts from the first row's elements.
  uint32_t row_ = 0;
  uint32_t position_ = 0;

  // For each row of the chunk being made, the input row and the position in its arrays.
  std::vector<uint32_t> rows_;
  std::vector<uint32_t> positions_;
};

}  // namespace

SourcePtr make_array_join(SourcePtr input, size_t arrays, bool keep_empty, const Execution& execution) {
  return make_expansion(std::move(input), [=, &execution]() -> ChunkExpander {
    return [=, &execution](Chunk chunk) -> ChunkGenerator {
      return Unnesting(std::move(chunk), arrays, keep_empty, execution);
    };
  });
}

}  // namespace varve
