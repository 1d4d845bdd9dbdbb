#include "query/operators/string_ranks.h"

#include <algorithm>
#include <random>

#include "storage/encoding/deduplicate.h"

namespace varve {
namespace {

// Among n rows drawn from d values, about n² / 2d repeat an earlier one, while d is well above n.
bool repeats_often(const Vector& column, size_t pieces) {
  constexpr size_t kSampleRows = 4 * kVectorRows;
  constexpr size_t kLeastRepeats = 4;
  const size_t stride = column.size() / kSampleRows;
  if (stride < kLeastRepeats) return false;
  std::minstd_rand random(column.size());
  std::vector<uint32_t> rows(kSampleRows);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = i * stride + random() % stride;
  const size_t repeats = kSampleRows - deduplicate(column.take(rows)).base().size();
  const size_t values = kSampleRows * kSampleRows / (2 * repeats + 1);
  return values * kLeastRepeats * pieces < column.size();
}

std::vector<uint32_t> rank_all(const Vector& values, SortOrder order) {
  const SortKey key{0, order};
  const std::vector<uint32_t> sorted = sort_rows({&values, 1}, values.size(), {&key, 1});
  std::vector<uint32_t> ranks(values.size());
  for (size_t i = 1; i < sorted.size(); ++i)
    ranks[sorted[i]] = ranks[sorted[i - 1]] + (compare_rows(values, sorted[i - 1], values, sorted[i]) != 0);
  return ranks;
}

}  // namespace

std::optional<Vector> rank_strings(const Vector& column, SortOrder order, const Execution& execution) {
  const size_t count = execution.workers();
  if (column.type().physical() != Physical::string || !column.is_flat() || !repeats_often(column, count))
    return std::nullopt;
  const auto start_of = [&](size_t piece) { return piece * column.size() / count; };
  std::vector<Vector> pieces(count);
  execution.for_each(count, [&](size_t, size_t i) {
    pieces[i] = deduplicate(column.slice(start_of(i), start_of(i + 1) - start_of(i)));
  });

  std::vector<Vector> entries;
  std::vector<size_t> first_entries = {0};
  for (const Vector& piece : pieces) {
    entries.push_back(piece.base());
    first_entries.push_back(first_entries.back() + piece.base().size());
  }
  const std::vector<uint32_t> entry_ranks = rank_all(concatenate(column.type(), entries), order);

  Vector ranks = Vector::allocate(TypeId::uint32, column.size());
  execution.for_each(count, [&](size_t, size_t i) {
    std::ranges::transform(pieces[i].codes(), ranks.mutable_values<uint32_t>().begin() + start_of(i),
                           [own = &entry_ranks[first_entries[i]]](uint32_t code) { return own[code]; });
  });
  return ranks;
}

}  // namespace varve
