#include "storage/merge/slice_reader.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace varve {
namespace {

// A merge goes on to read the rest of each segment.
constexpr size_t kGranulesAhead = kRowGroupRows / kGranuleRows;

Rows consecutive_rows(size_t start, size_t count) {
  static const auto all = [] {
    std::array<uint32_t, kGranuleRows> rows{};
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }();
  return Rows(all).subspan(start, count);
}

}  // namespace

SliceReader::SliceReader(const TableSchema& schema, std::span<const VisiblePart> parts)
    : schema_(schema),
      parts_(parts),
      key_columns_(columns_used(schema.key_expressions())),
      key_evaluator_(schema.key_expressions(), key_columns_) {}

void SliceReader::open(const KeySlices& slices, size_t slice) {
  slices_ = &slices;
  keep_inputs(slices.pieces(slice));
  ranges_.clear();
  part_ends_.clear();

  std::vector<std::vector<Vector>> key_pieces(schema_.sorting_key.size());
  std::optional<size_t> latest_part;
  Chunk keys;
  for (const KeySlices::Piece& piece : slices.pieces(slice)) {
    const GranuleRef granule = slices.granules()[piece.index];
    const Chunk& all = keys_of(granule);
    const uint32_t start = piece.starts_earlier ? slices.rows_before(slice, piece.index, all) : 0;
    const uint32_t end = piece.ends_later ? slices.rows_before(slice + 1, piece.index, all) : all.rows;
    if (start >= end) continue;

    ranges_.push_back({piece.index, start, end - start});
    for (size_t i = 0; i < key_pieces.size(); ++i) key_pieces[i].push_back(all.columns[i].slice(start, end - start));
    if (latest_part != granule.part) part_ends_.emplace_back();
    latest_part = granule.part;
    part_ends_.back() = keys.rows += end - start;
  }
  for (size_t i = 0; i < key_pieces.size(); ++i) {
    keys.columns.push_back(concatenate(schema_.sorting_key[i].expression->type(), key_pieces[i]));
  }
  keys_.emplace(std::move(keys), schema_.key_order());
}

void SliceReader::keep_inputs(std::span<const KeySlices::Piece> pieces) {
  std::map<size_t, Input> kept;
  for (const KeySlices::Piece& piece : pieces) {
    const size_t part = slices_->granules()[piece.index].part;
    kept.insert(inputs_.extract(part));
    kept.try_emplace(part, schema_, parts_[part]);
  }
  inputs_ = std::move(kept);
}

const Chunk& SliceReader::keys_of(GranuleRef granule) {
  Input& input = inputs_.at(granule.part);
  if (input.keyed_granule != granule.granule) {
    Chunk columns{.rows = input.cursor.rows_in(granule.granule)};
    for (const ColumnId column : key_columns_) {
      columns.columns.push_back(input.cursor.read({.column = column}, granule.granule, {.granules = kGranulesAhead}));
    }
    input.keys = key_evaluator_.evaluate(columns);
    input.keyed_granule = granule.granule;
  }
  return input.keys;
}

std::vector<uint32_t> SliceReader::merged_order() {
  std::vector<uint32_t> order = keys_->merged(part_ends_);
  std::vector<uint8_t> is_deleted;
  size_t start = 0;
  for (const Range& range : ranges_) {
    const GranuleRef granule = slices_->granules()[range.index];
    DeletedRows* deleted = cursor(granule.part).deleted();
    if (const std::optional<Vector> marks = deleted ? deleted->marks(granule.granule) : std::nullopt) {
      is_deleted.resize(rows());
      std::copy_n(marks->values<uint8_t>().data() + range.start, range.rows, is_deleted.data() + start);
    }
    start += range.rows;
  }
  if (!is_deleted.empty()) std::erase_if(order, [&](uint32_t row) { return is_deleted[row] != 0; });
  return order;
}

Vector SliceReader::read(const ScanColumn& column) {
  for (size_t i = 0; column.kind == ScanColumn::Kind::values && i < schema_.sorting_key.size(); ++i) {
    const Expression& key = *schema_.sorting_key[i].expression;
    if (key.is_column() && key.column_id() == column.column) return keys_->keys().columns[i];
  }
  std::vector<Vector> pieces;
  pieces.reserve(ranges_.size());
  for (const Range& range : ranges_) {
    const GranuleRef granule = slices_->granules()[range.index];
    const Demand demand{consecutive_rows(range.start, range.rows), kGranulesAhead};
    pieces.push_back(cursor(granule.part).read(column, granule.granule, demand));
  }
  return concatenate(scan_column_type(schema_, column), pieces);
}

}  // namespace varve
