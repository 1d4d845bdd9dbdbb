#include "storage/merge/expiry.h"

#include <algorithm>
#include <list>
#include <numeric>

#include "expr/evaluator.h"
#include "storage/index/summary.h"
#include "storage/part/column_reader.h"

namespace varve {
namespace {

using Deadlines = PartReader::Deadlines;

// A part whose rows expire one by one is rewritten at about this rate, and no more often than the shortest pause.
constexpr uint64_t kRewrittenBytesPerSecond = 64 << 10;
constexpr uint64_t kShortestPauseSeconds = 10;

void widen(Deadlines& range, const Vector& deadlines) {
  for (const int64_t deadline : deadlines.values<int64_t>()) {
    range.earliest = std::min(range.earliest, deadline);
    range.latest = std::max(range.latest, deadline);
  }
}

Deadlines read_deadlines(const TableSchema& schema, const ExpressionPtr& deadline, const PartReader& part,
                         const Execution& execution) {
  const std::vector<ColumnId> layout = columns_used(deadline);
  std::list<ColumnReader> readers;
  for (const ColumnId column : layout) readers.emplace_back(part, schema, column);
  Evaluator evaluator({deadline}, layout);
  Deadlines range;
  for (size_t granule = 0; granule < part.granules().size(); ++granule) {
    execution.check();
    Chunk inputs{.rows = part.granules()[granule].rows};
    for (ColumnReader& reader : readers) inputs.columns.push_back(reader.values(granule, {}));
    widen(range, evaluator.evaluate(inputs).columns[0].flatten());
  }
  return range;
}

Deadlines deadlines_of(const TableSchema& schema, const TtlRule& rule, const Part& part, const Execution& execution) {
  const Summary& summary = schema.summaries[rule.deadline];
  const PartReader& reader = part.reader();
  return reader.deadlines(summary, [&] {
    // An UPDATE may have brought back values that were reset.
    const bool is_updated = rule.column && reader.is_replaced(schema.columns[*rule.column]);
    const GranuleBounds* bounds = is_updated ? nullptr : reader.summary_bounds(schema, summary);
    if (!bounds) return read_deadlines(schema, summary.expression, reader, execution);
    Deadlines range;
    widen(range, bounds->extremes);
    return range;
  });
}

// When no row of the part is left.
int64_t last_expiry(const TableSchema& schema, const Part& part, const Execution& execution) {
  int64_t time = kNever;
  for (const TtlRule& rule : schema.ttl_rules) {
    if (!rule.column) time = std::min(time, deadlines_of(schema, rule, part, execution).latest);
  }
  return time;
}

// `column`, with the given rows taken in turn from `replacements`.
Vector replace_rows(const Vector& column, Rows rows, const Vector& replacements) {
  std::vector<uint32_t> sources(column.size());
  std::iota(sources.begin(), sources.end(), 0);
  for (size_t i = 0; i < rows.size(); ++i) sources[rows[i]] = column.size() + i;
  return concatenate(column.type(), std::array{column, replacements}).take(sources);
}

}  // namespace

int64_t first_expiry(const TableSchema& schema, const Part& part, const Execution& execution) {
  int64_t time = kNever;
  for (const TtlRule& rule : schema.ttl_rules) {
    time = std::min(time, deadlines_of(schema, rule, part, execution).earliest);
  }
  return time;
}

int64_t expiry_merge_time(const TableSchema& schema, const Part& part, const Execution& execution) {
  const int64_t last = last_expiry(schema, part, execution);
  if (schema.merging.ttl_only_drops_parts) return last;
  const uint64_t pause = std::min(kShortestPauseSeconds + part.footer().file_bytes / kRewrittenBytesPerSecond,
                                  schema.merging.longest_ttl_pause_seconds);
  const int64_t rested = part.footer().expired_at + static_cast<int64_t>(pause);
  return std::min(last, std::max(first_expiry(schema, part, execution), rested));
}

Expiry::Expiry(const TableSchema& schema, int64_t time) : schema_(schema), time_(time) {}

// An expired row may still replace a live one of another part, or change its deadline by combining with it.
void Expiry::drop_expired_parts(std::vector<VisiblePart>& inputs, const Execution& execution) const {
  const bool combines_nothing = schema_.combining.kind == CombiningPolicy::Kind::keep_all ||
                                (inputs.size() == 1 && inputs[0].part->footer().keys_are_unique);
  if (time_ == 0 || !combines_nothing) return;
  std::erase_if(inputs,
                [&](const VisiblePart& input) { return last_expiry(schema_, *input.part, execution) <= time_; });
}

void Expiry::apply(Chunk& values, std::vector<uint32_t>& order) {
  for (const TtlRule& rule : schema_.ttl_rules) {
    if (time_ == 0 || order.empty()) return;
    const Vector evaluated = evaluate_rows(schema_.summaries[rule.deadline].expression, values, order);
    const std::span<const int64_t> deadlines = evaluated.values<int64_t>();
    std::vector<uint32_t> expired;
    std::vector<uint32_t> living;
    for (size_t i = 0; i < order.size(); ++i) (deadlines[i] <= time_ ? expired : living).push_back(order[i]);
    if (expired.empty()) continue;
    has_found_any_ = true;
    if (rule.column) {
      Vector& column = values.columns[*rule.column];
      column = replace_rows(column, expired, evaluate_rows(rule.replacement, values, expired));
    } else {
      order = std::move(living);
    }
  }
}

TableSchema Expiry::schema_afterwards(TableSchema schema) const {
  const ExpressionPtr never = make_constant(TypeId::int64, kNever);
  for (const TtlRule& rule : schema_.ttl_rules) {
    if (time_ == 0 || !rule.column) continue;
    const uint64_t signature = schema_.summaries[rule.deadline].signature;
    const auto summary = std::ranges::find(schema.summaries, signature, &Summary::signature);
    if (summary == schema.summaries.end()) continue;
    ExpressionPtr& deadline = summary->expression;
    const ExpressionPtr has_passed = make_call("lessOrEquals", {deadline, make_constant(TypeId::int64, time_)});
    deadline = make_call("if", {has_passed, never, deadline});
  }
  return schema;
}

}  // namespace varve
