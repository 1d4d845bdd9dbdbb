#include "query/plan/statistics/sample.h"

#include <algorithm>

#include "expr/evaluator.h"
#include "expr/value_index.h"
#include "query/plan/build_scan.h"
#include "query/plan/columns.h"
#include "storage/scan/scan.h"

namespace varve::plan {
namespace {

constexpr size_t kPlaces = 4;

// Reads the first chunk at each of a few places of a scan, with a progress of its own.
class Sample {
 public:
  Sample(const Scan& scan, const TableScan& request) {
    const QueryContext& statement = *scan.context;
    Execution execution(statement.execution.pool(), 1);
    QueryContext context(statement.tables, execution, statement.settings, statement.functions);
    context.snapshot = statement.snapshot;

    const SourcePtr source = scan.table->scan(request, context);
    const size_t morsels = source->start();
    const size_t places = std::min(kPlaces, morsels);
    const std::unique_ptr<Cursor> cursor = source->open();
    for (size_t place = 0; place < places; ++place) {
      statement.execution.check();
      cursor->seek((2 * place + 1) * morsels / (2 * places));
      if (std::optional<Chunk> chunk = cursor->next()) chunks.push_back(std::move(*chunk));
    }
    rows_read = execution.progress().read_rows;
  }

  std::vector<Chunk> chunks;
  size_t rows_read = 0;
};

// The scan without FINAL and without the conditions that a sample must not run.
Scan plain_scan(Scan scan) {
  Expressions conditions = scan.filter ? split_conjuncts(scan.filter) : Expressions();
  std::erase_if(conditions, [](const ExpressionPtr& each) { return each->can_throw() || !each->is_deterministic(); });
  scan.filter = conditions.empty() ? nullptr : make_conjunction(std::move(conditions));
  scan.final = false;
  scan.prewhere = nullptr;
  return scan;
}

struct Tally {
  double rows = 0;
  double distinct = 0;
};

Tally count_distinct(std::span<const Vector> pieces, const Type& type) {
  ValueIndex index(type);
  Tally tally;
  for (const Vector& piece : pieces) tally.rows += index.insert(piece).size();
  tally.distinct = index.size();
  return tally;
}

}  // namespace

std::optional<ScanSize> sample_size(const Scan& scan) {
  const TableScan request = make_table_scan(plain_scan(scan), {});
  const std::optional<ScanEstimate> left = scan.table->estimate(request, *scan.context);
  if (!left) return std::nullopt;
  const double rows = left->after_indexes.rows;
  if (!request.filter || rows == 0) return ScanSize{rows, rows};

  // A chunk without columns holds all the rows of its granule that pass.
  const Sample sample(scan, request);
  double passed = 0.5;
  for (const Chunk& chunk : sample.chunks) passed += chunk.rows;
  return ScanSize{rows, rows * std::min(1.0, passed / std::max<size_t>(sample.rows_read, 1))};
}

// As fish in a pond are counted: by how many of those in the second catch were also in the first.
// If none was, the values come in runs or hardly repeat, and the whole has as many for each row as the sample.
double sample_distinct(const Scan& scan, const ExpressionPtr& value) {
  Scan whole = plain_scan(scan);
  whole.filter = nullptr;
  ColumnSet needed;
  add_columns_used(value, needed);
  const TableScan request = make_table_scan(whole, needed);
  std::vector<ColumnId> layout;
  layout.reserve(request.output_columns);
  for (size_t i = 0; i < request.output_columns; ++i) layout.push_back(request.columns[i].id);

  Evaluator evaluator({value}, layout);
  std::vector<Vector> pieces;
  for (const Chunk& chunk : Sample(scan, request).chunks)
    pieces.push_back(evaluator.evaluate(chunk).columns[0].flatten());
  if (pieces.empty()) return 1;
  if (pieces.size() == 1) {
    const Vector only = pieces[0];
    pieces = {only.slice(0, only.size() / 2), only.slice(only.size() / 2, only.size() - only.size() / 2)};
  }

  const std::span<const Vector> all = pieces;
  const Tally first = count_distinct(all.first(all.size() / 2), value->type());
  const Tally second = count_distinct(all.subspan(all.size() / 2), value->type());
  const Tally both = count_distinct(all, value->type());
  const double in_both = first.distinct + second.distinct - both.distinct;
  const double in_proportion = both.distinct / both.rows * scan.table->row_count(*scan.context).value_or(0);
  constexpr double kLeastOverlap = 2;  // One value may just lie across the cut.
  if (in_both < kLeastOverlap) return in_proportion;
  return std::max(both.distinct, std::min(in_proportion, first.distinct * second.distinct / in_both));
}

}  // namespace varve::plan
