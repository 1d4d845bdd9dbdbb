#include "storage/merge/combiner.h"

#include <algorithm>

#include "core/types/dispatch.h"
#include "expr/expression.h"
#include "storage/merge/fold.h"

namespace varve {
namespace {

using Kind = CombiningPolicy::Kind;

// Each of these writes the rows of one tie that are left, and returns their end. `out` may be the start of the tie.

// The latest of the rows with the highest version.
uint32_t* keep_highest_version(const Vector& versions, Rows tied, uint32_t* out) {
  *out = dispatch_integer(versions.type().physical(), [&]<typename T>() {
    const T* values = versions.values<T>().data();
    uint32_t best = tied[0];
    for (const uint32_t row : tied) best = values[row] >= values[best] ? row : best;
    return best;
  });
  return out + 1;
}

// The first row that cancels an older state, and the last state, unless they cancel out.
uint32_t* keep_uncancelled_ends(const int8_t* signs, Rows tied, uint32_t* out) {
  int64_t balance = 0;
  std::optional<uint32_t> first_cancel;
  uint32_t last_state = 0;
  for (const uint32_t row : tied) {
    balance += signs[row];
    if (signs[row] > 0) last_state = row;
    if (signs[row] < 0 && !first_cancel) first_cancel = row;
  }
  if (balance == 0 && signs[tied.back()] < 0) return out;
  if (balance <= 0 && first_cancel) *out++ = *first_cancel;
  if (balance >= 0) *out++ = last_state;
  return out;
}

// Each row cancels the latest one of the other sign that is left.
uint32_t* keep_unpaired(const int8_t* signs, Rows tied, uint32_t* out) {
  uint32_t* const first = out;
  for (const uint32_t row : tied) {
    if (out != first && signs[out[-1]] != signs[row]) {
      --out;
    } else {
      *out++ = row;
    }
  }
  return out;
}

void require_one_of(const StoredColumn& column, const Vector& values, int first, int second) {
  dispatch_integer(values.type().physical(), [&]<typename T>() {
    for (const T value : values.values<T>()) {
      if (value == static_cast<T>(first) || value == static_cast<T>(second)) continue;
      throw Error(ErrorCode::INCORRECT_DATA, "The column {} must be {} or {} in this table's engine, but a row has {}",
                  column.name, first, second, static_cast<int64_t>(value));
    }
  });
}

}  // namespace

Combiner::Combiner(const TableSchema& schema) : schema_(schema), policy_(schema.combining) {
  if (policy_.kind == Kind::summing || policy_.kind == Kind::aggregating) choose_folded_columns();
  if (aggregated_.empty()) deciding_ = summed_;
  // The fields of a map are summed together, so all are read whichever is wanted.
  for (const SummedMap& map : maps_) deciding_.insert(deciding_.end(), map.columns.begin(), map.columns.end());
  if (policy_.kind == Kind::replacing && policy_.version) deciding_.push_back(*policy_.version);
  if (policy_.sign) deciding_.push_back(*policy_.sign);
}

void Combiner::choose_folded_columns() {
  Expressions keys = schema_.key_expressions();
  keys.insert(keys.end(), schema_.partition_key.begin(), schema_.partition_key.end());
  const std::vector<ColumnId> key_columns = columns_used(keys);
  const std::vector<size_t>& listed = policy_.summed;
  if (policy_.kind == Kind::summing) maps_ = find_summed_maps(schema_, key_columns);

  for (size_t column = 0; column < schema_.columns.size(); ++column) {
    const Type& type = schema_.columns[column].type;
    if (std::binary_search(key_columns.begin(), key_columns.end(), column)) continue;
    if (!listed.empty() && std::find(listed.begin(), listed.end(), column) == listed.end()) continue;
    if (!type.function_name().empty()) {
      aggregated_.push_back({column, bind_column_aggregate(type)});
    } else if (policy_.kind == Kind::summing && type.is_number()) {
      summed_.push_back(column);
    }
  }
}

void Combiner::check_inserted(const Chunk& values) const {
  if (const auto column = policy_.sign) require_one_of(schema_.columns[*column], values.columns[*column], 1, -1);
  if (const auto column = policy_.is_deleted) require_one_of(schema_.columns[*column], values.columns[*column], 0, 1);
}

bool Combiner::combine(const RowKeys& keys, Chunk& values, std::vector<uint32_t>& order) const {
  if (policy_.kind == Kind::keep_all) return false;
  const std::vector<Tie> ties = keys.ties(order);
  bool keys_are_unique = true;
  if (!ties.empty()) {
    fold(values, order, ties);
    uint32_t* out = order.data() + ties[0].start;
    for (size_t i = 0; i < ties.size(); ++i) {
      const Rows tied = Rows(order).subspan(ties[i].start, ties[i].size);
      uint32_t* const survivors_end = write_survivors(values, tied, out);
      keys_are_unique &= survivors_end - out <= 1;
      const size_t untied = (i + 1 < ties.size() ? ties[i + 1].start : order.size()) - ties[i].start - ties[i].size;
      std::memmove(survivors_end, tied.data() + tied.size(), untied * sizeof(uint32_t));
      out = survivors_end + untied;
    }
    order.resize(out - order.data());
  }
  if (!summed_.empty() && aggregated_.empty() && maps_.empty()) drop_zero_sums(values, order);
  return keys_are_unique;
}

void Combiner::fold(Chunk& values, Rows order, std::span<const Tie> ties) const {
  for (const size_t position : summed_) {
    Vector& column = values.columns[position];
    if (column.size() > 0) column = sum_ties(column, order, ties);
  }
  for (const SummedMap& map : maps_) sum_map_ties(map, values, order, ties);
  for (const auto& [position, function] : aggregated_) {
    Vector& column = values.columns[position];
    if (column.size() > 0) column = aggregate_ties(*function, column, order, ties);
  }
}

uint32_t* Combiner::write_survivors(const Chunk& values, Rows tied, uint32_t* out) const {
  const auto signs = [&] { return values.columns[*policy_.sign].values<int8_t>().data(); };
  switch (policy_.kind) {
    case Kind::collapsing: return keep_uncancelled_ends(signs(), tied, out);
    case Kind::versioned_collapsing: return keep_unpaired(signs(), tied, out);
    case Kind::replacing:
      if (policy_.version) return keep_highest_version(values.columns[*policy_.version], tied, out);
      *out = tied.back();
      return out + 1;
    default: *out = tied.front(); return out + 1;
  }
}

void Combiner::drop_zero_sums(const Chunk& values, std::vector<uint32_t>& order) const {
  std::vector<uint8_t> is_kept(values.rows);
  std::vector<uint32_t> nonzero(values.rows);
  for (const size_t position : summed_) {
    const size_t count = select_true_rows(values.columns[position], nonzero.data());
    for (size_t i = 0; i < count; ++i) is_kept[nonzero[i]] = 1;
  }
  std::erase_if(order, [&](uint32_t row) { return !is_kept[row]; });
}

}  // namespace varve
