#include "storage/scan/final_scan.h"

#include <algorithm>
#include <map>

#include "expr/evaluator.h"
#include "storage/merge/combiner.h"
#include "storage/merge/slice_reader.h"
#include "storage/scan/column_ids.h"
#include "storage/scan/scan_cursor.h"

namespace varve {
namespace {

// Granules whose rows may combine with each other.
struct Family {
  std::span<const PlannedGranule> granules;
  KeySlices slices;
};

struct Morsel {
  const Family* family = nullptr;
  size_t slice = 0;

  std::span<const KeySlices::Piece> pieces() const { return family->slices.pieces(slice); }
  const PlannedGranule& granule(size_t index) const { return family->granules[index]; }
};

class FinalCursor final : public ScanCursor {
 public:
  FinalCursor(const ScanState& scan, const Combiner& combiner, const std::vector<Morsel>& morsels)
      : ScanCursor(scan),
        scan_(scan),
        schema_(*scan.request.schema),
        combiner_(combiner),
        morsels_(morsels),
        reader_(schema_, scan.request.parts) {
    if (scan.request.prewhere) prewhere_.emplace(scan.request.prewhere, prewhere_columns_);
  }

  void seek(size_t number) override {
    clear();
    const Morsel& morsel = morsels_[number];
    if (!prewhere_ && is_combined_already(morsel)) return queue_as_stored(morsel);
    if (combiner_.only_selects() && !may_have_results(morsel)) return;

    scan_.execution.check();
    reader_.open(morsel.family->slices, morsel.slice);
    count_rows_read(reader_.rows());
    const bool is_small = scan_.plan.estimate.after_indexes.rows <= kGranuleRows;
    if (combiner_.only_selects() && !is_small) {
      Chunk values = read_columns(combiner_.deciding_columns());
      queue_in_place(morsel, survivors(values));
    } else {
      queue_gathered();
    }
  }

 private:
  bool is_combined_already(const Morsel& morsel) const {
    const size_t part = morsel.granule(morsel.pieces()[0].index).part;
    return scan_.request.parts[part].part->footer().keys_are_unique &&
           std::all_of(morsel.pieces().begin(), morsel.pieces().end(), [&](const KeySlices::Piece& piece) {
             return morsel.granule(piece.index).part == part && !piece.starts_earlier && !piece.ends_later;
           });
  }

  bool may_have_results(const Morsel& morsel) const {
    return std::any_of(morsel.pieces().begin(), morsel.pieces().end(), [&](const KeySlices::Piece& piece) {
      const PlannedGranule& granule = morsel.granule(piece.index);
      return !granule.fails_filter && !(scan_.top && scan_.top->excludes(granule));
    });
  }

  void queue_as_stored(const Morsel& morsel) {
    for (const KeySlices::Piece& piece : morsel.pieces()) {
      const PlannedGranule& granule = morsel.granule(piece.index);
      queue_granule(granule, cursor_of(granule.part));
    }
  }

  Chunk read_columns(std::span<const size_t> positions) {
    Chunk values{std::vector<Vector>(schema_.columns.size()), reader_.rows()};
    for (const size_t column : positions) {
      if (values.columns[column].size() == 0) values.columns[column] = reader_.read({.column = column});
    }
    return values;
  }

  std::vector<uint32_t> survivors(Chunk& values) {
    std::vector<uint32_t> order = reader_.merged_order();
    if (prewhere_) apply_prewhere(order);
    combiner_.combine(reader_.keys(), values, order);
    return order;
  }

  void apply_prewhere(std::vector<uint32_t>& order) {
    Chunk tested{.rows = order.size()};
    for (const ColumnId position : prewhere_columns_)
      tested.columns.push_back(reader_.read(scan_.request.columns[position]).take(order));
    size_t kept = 0;
    for (const uint32_t row : prewhere_->select(tested)) order[kept++] = order[row];
    order.resize(kept);
  }

  void queue_in_place(const Morsel& morsel, Rows survivors) {
    survives_.assign(reader_.rows(), 0);
    uint8_t* survives = survives_.data();
    for (const uint32_t row : survivors) survives[row] = 1;

    candidates_.resize(reader_.rows());
    uint32_t* out = candidates_.data();
    for (const SliceReader::Range range : reader_.ranges()) {
      const uint32_t* const first = out;
      for (uint32_t row = 0; row < range.rows; ++row) {
        *out = range.start + row;
        out += survives[row];
      }
      survives += range.rows;
      const PlannedGranule& granule = morsel.granule(range.index);
      if (out != first) queue_granule(granule, reader_.cursor(granule.part), Rows(first, out));
    }
  }

  void queue_gathered() {
    Chunk values = read_columns(stored_columns_needed());
    const std::vector<uint32_t> order = survivors(values);
    queue_rows(order.size(), [&](const ScanColumn& column, Selection selection) {
      const bool is_stored = column.kind == ScanColumn::Kind::values;
      const bool is_lengths = column.kind == ScanColumn::Kind::string_lengths;
      Vector rows = (is_stored || is_lengths ? values.columns[column.column] : reader_.read(column)).take(order);
      if (selection) rows = rows.take(*selection);
      return is_lengths ? string_lengths(rows) : rows;
    });
  }

  std::vector<size_t> stored_columns_needed() const {
    std::vector<ScanColumn> wanted = scan_.request.columns;
    for (const ColumnId id : columns_used(scan_.plan.conjuncts)) wanted.push_back(column_with_id(schema_, id));
    std::vector<size_t> positions = combiner_.deciding_columns();
    for (const auto& [kind, column] : wanted) {
      if (kind == ScanColumn::Kind::values || kind == ScanColumn::Kind::string_lengths) positions.push_back(column);
    }
    return positions;
  }

  const ScanState& scan_;
  const TableSchema& schema_;
  const Combiner& combiner_;
  const std::vector<Morsel>& morsels_;
  SliceReader reader_;
  const std::vector<ColumnId> prewhere_columns_ =
      scan_.request.prewhere ? columns_used(scan_.request.prewhere) : std::vector<ColumnId>();
  std::optional<RowFilter> prewhere_;
  std::vector<uint8_t> survives_;     // For each row of the slice.
  std::vector<uint32_t> candidates_;  // The rows left of each granule, one granule after another.
};

class FinalScan final : public Source {
 public:
  FinalScan(ScanRequest request, Execution& execution)
      : scan_(std::move(request), execution), combiner_(*scan_.request.schema) {}

  size_t start() override {
    scan_.start();
    find_families();
    for (const Family& family : families_) {
      for (size_t slice = 0; slice < family.slices.size(); ++slice) morsels_.push_back({&family, slice});
    }
    if (scan_.top) put_best_first(*scan_.top);
    return morsels_.size();
  }

  std::unique_ptr<Cursor> open() override { return std::make_unique<FinalCursor>(scan_, combiner_, morsels_); }

 private:
  // Equal keys combine across partitions too, unless they cannot be in two.
  void find_families() {
    const TableSchema& schema = *scan_.request.schema;
    const bool key_fixes_partition = std::all_of(schema.partition_key.begin(), schema.partition_key.end(),
                                                 [&](const auto& element) { return schema.follows_from_key(element); });
    for (const PlannedGranule& granule : scan_.plan.granules) {
      const std::string& partition = scan_.request.parts[granule.part].part->footer().partition.id;
      granules_by_family_[key_fixes_partition ? std::string_view(partition) : ""].push_back(granule);
    }
    for (const auto& [partition, granules] : granules_by_family_) {
      std::vector<GranuleRef> references;
      references.reserve(granules.size());
      for (const PlannedGranule& granule : granules) references.push_back({granule.part, granule.granule});
      families_.push_back({granules, KeySlices(schema, scan_.request.parts, std::move(references), kRowGroupRows)});
    }
  }

  void put_best_first(const TopPruner& top) {
    std::vector<TopKeys> bests;
    bests.reserve(morsels_.size());
    for (const Morsel& morsel : morsels_) {
      TopKeys& best = bests.emplace_back(top.best_in(morsel.granule(morsel.pieces()[0].index)));
      for (const KeySlices::Piece& piece : morsel.pieces().subspan(1)) top.improve(best, morsel.granule(piece.index));
    }
    top.put_best_first(morsels_, bests);
  }

  ScanState scan_;
  const Combiner combiner_;
  std::map<std::string_view, std::vector<PlannedGranule>> granules_by_family_;
  std::vector<Family> families_;
  std::vector<Morsel> morsels_;
};

}  // namespace

SourcePtr make_final_scan(ScanRequest request, Execution& execution) {
  return std::make_unique<FinalScan>(std::move(request), execution);
}

}  // namespace varve
