#include "query/operators/group/dense_keys.h"

#include <algorithm>

#include "core/memory/budget.h"
#include "core/simd.h"
#include "core/types/dispatch.h"
#include "core/vector/range.h"

namespace varve {
namespace {

// An array of the first size stays in the cache. One of the second still beats a hash table, but only a lone integer
// key, such as an id, fills it well enough.
constexpr size_t kCachedRange = 1 << 17;
constexpr size_t kWidestRange = 1 << 21;

// Appends each value's distance from `low` to its number, as one more digit in the base `size`.
template <typename T>
VARVE_SIMD void add_digit(uint32_t* __restrict numbers, const T* __restrict values, size_t rows, T low, uint32_t size) {
  for (size_t row = 0; row < rows; ++row) numbers[row] = numbers[row] * size + static_cast<T>(values[row] - low);
}

}  // namespace

bool DenseKeys::Domain::contains(const Domain& other) const {
  return dictionary == other.dictionary && low <= other.low && other.low + other.size <= low + size;
}

bool DenseKeys::find_domain(const Vector& key, Domain& domain) {
  if (!key.is_flat()) {
    domain = {.dictionary = key.dictionary()->id, .size = key.base().size()};
    return true;
  }
  const Physical physical = key.type().physical();
  if (physical > Physical::i64 || physical == Physical::u128 || key.nulls()) return false;
  dispatch_integer(physical, [&]<typename T>() {
    const auto [low, high] = integer_range(key.values<T>());
    domain = {.low = static_cast<Int128>(low), .size = static_cast<Int128>(high) - static_cast<Int128>(low) + 1};
  });
  return true;
}

size_t DenseKeys::range_of(const std::vector<Domain>& domains) {
  Int128 range = 1;
  for (const Domain& domain : domains) range = std::min<Int128>(range * domain.size, kWidestRange + 1);
  return static_cast<size_t>(range);
}

// Prefers domains that also cover the present ones, so that they settle after a few chunks.
bool DenseKeys::renumber(const std::vector<Domain>& needed) {
  std::vector<Domain> widened = needed;
  for (size_t i = 0; i < domains_.size(); ++i) {
    if (needed[i].dictionary != 0 || domains_[i].dictionary != 0) continue;
    widened[i].low = std::min(needed[i].low, domains_[i].low);
    widened[i].size = std::max(needed[i].low + needed[i].size, domains_[i].low + domains_[i].size) - widened[i].low;
  }
  if (range_of(widened) <= kCachedRange) return adopt(widened);
  if (range_of(needed) <= kCachedRange) return adopt(needed);

  if (needed.size() == 1 && needed[0].dictionary == 0) {
    // With a margin, since later chunks will reach a little further.
    const Int128 margin = widened[0].size / 16;
    const std::vector<Domain> wide = {{.low = widened[0].low - margin, .size = widened[0].size + 2 * margin}};
    constexpr size_t kBytesWithGroup = 8 * sizeof(char*);
    if (range_of(wide) <= kWidestRange && !should_spill(0, range_of(wide) * kBytesWithGroup) && adopt(wide))
      return true;
  }
  chunks_to_skip_ = 7;
  return false;
}

bool DenseKeys::adopt(const std::vector<Domain>& domains) {
  const size_t range = range_of(domains);
  if (range > credit_) return false;
  credit_ -= range;
  range_ = range;
  domains_ = domains;
  return true;
}

DenseKeys::Outcome DenseKeys::number(std::span<const Vector> keys, size_t rows) {
  credit_ = std::min(credit_ + 4 * rows, kWidestRange);
  if (chunks_to_skip_ > 0) {
    --chunks_to_skip_;
    return Outcome::unsuitable;
  }

  std::vector<Domain> needed(keys.size());
  bool same = !domains_.empty();
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!find_domain(keys[i], needed[i])) return Outcome::unsuitable;
    same = same && domains_[i].contains(needed[i]);
  }
  if (!same && !renumber(needed)) return Outcome::unsuitable;

  numbers_.assign(rows, 0);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (keys[i].is_constant()) continue;
    const size_t width = keys[i].is_dictionary() ? sizeof(uint32_t) : keys[i].type().width();
    dispatch_width(width, [&]<typename T>() {
      add_digit<T>(numbers_.data(), keys[i].data().as<T>(), rows, domains_[i].low, domains_[i].size);
    });
  }
  return same ? Outcome::same : Outcome::renumbered;
}

}  // namespace varve
