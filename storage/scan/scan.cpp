#include "storage/scan/scan.h"

#include "storage/scan/final_scan.h"
#include "storage/scan/scan_cursor.h"

namespace varve {
namespace {

// The granules that are left of one row group.
using Morsel = std::span<const PlannedGranule>;

class PlainCursor final : public ScanCursor {
 public:
  PlainCursor(const ScanState& scan, const std::vector<Morsel>& morsels) : ScanCursor(scan), morsels_(morsels) {}

  void seek(size_t morsel) override {
    clear();
    PartCursor& part = cursor_of(morsels_[morsel][0].part);
    for (const PlannedGranule& granule : morsels_[morsel]) queue_granule(granule, part);
  }

 private:
  const std::vector<Morsel>& morsels_;
};

class PlainScan final : public Source {
 public:
  PlainScan(ScanRequest request, Execution& execution) : scan_(std::move(request), execution) {}

  size_t start() override {
    scan_.start();
    const Morsel all = scan_.plan.granules;
    for (size_t start = 0, end = 1; start < all.size(); start = end++) {
      while (end < all.size() && group_of(all[end]) == group_of(all[start])) ++end;
      morsels_.push_back(all.subspan(start, end - start));
    }
    if (scan_.top) put_best_first(*scan_.top);
    return morsels_.size();
  }

  std::unique_ptr<Cursor> open() override { return std::make_unique<PlainCursor>(scan_, morsels_); }

 private:
  std::pair<size_t, size_t> group_of(const PlannedGranule& granule) const {
    return {granule.part, scan_.request.parts[granule.part].part->reader().granules()[granule.granule].group};
  }

  void put_best_first(const TopPruner& top) {
    std::vector<TopKeys> bests;
    bests.reserve(morsels_.size());
    for (const Morsel morsel : morsels_) {
      TopKeys& best = bests.emplace_back(top.best_in(morsel[0]));
      for (const PlannedGranule& granule : morsel.subspan(1)) top.improve(best, granule);
    }
    top.put_best_first(morsels_, bests);
  }

  ScanState scan_;
  std::vector<Morsel> morsels_;
};

}  // namespace

Type scan_column_type(const TableSchema& schema, const ScanColumn& column) {
  switch (column.kind) {
    case ScanColumn::Kind::values: return schema.columns[column.column].type;
    case ScanColumn::Kind::string_lengths:
      return Type(TypeId::uint64).nullable(schema.columns[column.column].type.is_nullable());
    default: return Type(TypeId::string).low_cardinality();
  }
}

SourcePtr make_scan(ScanRequest request, Execution& execution) {
  if (combines_rows(request)) return make_final_scan(std::move(request), execution);
  return std::make_unique<PlainScan>(std::move(request), execution);
}

}  // namespace varve
