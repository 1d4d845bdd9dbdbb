#include "query/plan/explain.h"

#include <utility>

#include "core/text/strings.h"
#include "query/plan/build_scan.h"
#include "query/plan/columns.h"
#include "query/plan/shard_work.h"
#include "query/table/table.h"
#include "storage/scan/scan.h"

namespace varve::plan {
namespace {

struct Description {
  std::string step;
  std::string physical_operator;
  std::vector<std::string> details = {};
  bool is_parallel = true;
};

std::string describe_order(const std::vector<SortColumn>& keys) {
  std::vector<std::string> texts;
  texts.reserve(keys.size());
  for (const auto& [column, order] : keys) {
    texts.push_back(column->to_string() + (order.descending ? " DESC" : "") +
                    (order.nulls_first ? " NULLS FIRST" : ""));
  }
  return join(texts, ", ");
}

std::string describe_range(size_t offset, size_t count) {
  return (count == SIZE_MAX ? "all" : std::to_string(count)) + (offset ? fmt::format(" after {}", offset) : "");
}

std::string describe_join_kind(const Join& step) {
  const char* side = step.pads_left() ? (step.pads_right() ? "FULL" : "RIGHT") : (step.pads_right() ? "LEFT" : "INNER");
  switch (step.strictness) {
    case JoinStrictness::any: return fmt::format("{} ANY", side);
    case JoinStrictness::semi: return fmt::format("{} SEMI", side);
    case JoinStrictness::anti: return fmt::format("{} ANTI", side);
    case JoinStrictness::asof: return fmt::format("{} ASOF", side);
    default: return side;
  }
}

std::vector<std::string> describe_contenders(const std::optional<Contenders>& wanted) {
  if (!wanted) return {};
  return {fmt::format("Drops rows that cannot be among the first {} of their group", wanted->places)};
}

std::optional<ScanEstimate> estimate(const Scan& scan) {
  return scan.table->estimate(make_table_scan(scan, {}), *scan.context);
}

struct Describer {
  Description operator()(const Scan& step) const {
    Expressions columns;
    columns.reserve(step.columns.size());
    for (const ScannedColumn& scanned : step.columns) columns.push_back(scanned.column);
    const std::string table = step.name + (step.final ? " FINAL" : "");
    Description description{"Scan " + table, "Scan " + table};
    if (!columns.empty()) description.details.push_back("Columns: " + to_string(columns));
    if (step.prewhere) description.details.push_back("Before combining: " + step.prewhere->to_string());
    if (step.filter) description.details.push_back("Filter: " + step.filter->to_string());
    for (const KeyFilter& filter : step.key_filters)
      description.details.push_back("Filters by a join's keys: " + filter.value->to_string());
    if (step.bound) description.details.push_back("Skips by the top rows of: " + step.bound_column->to_string());
    if (const auto left = options.indexes ? estimate(step) : std::nullopt) {
      const auto add = [&](std::string_view index, const ScanEstimate::Amount& amount) {
        description.details.push_back(fmt::format("{}: Parts: {}/{}, Granules: {}/{}", index, amount.parts,
                                                  left->total.parts, amount.granules, left->total.granules));
      };
      add("Partition key", left->after_partition_key);
      add("Sorting key and min/max", left->after_bounds);
      const std::vector<std::string> names(left->skip_indexes.begin(), left->skip_indexes.end());
      if (!names.empty()) add("Skip indexes " + join(names, ", "), left->after_indexes);
    }
    return description;
  }

  Description operator()(const Values& step) const {
    return {"Values " + to_string(step.columns), "Values", {}, false};
  }
  Description operator()(const Gather& step) const { return {step.work->describe(), "Gather"}; }
  Description operator()(const Filter& step) const { return {"Filter " + step.condition->to_string(), "Filter"}; }

  Description operator()(const Compute& step) const {
    return {"Compute " + to_string(values_of(step.definitions)), "Compute"};
  }

  Description operator()(const Aggregate& step) const {
    Description description{"Aggregate", step.keys.empty() ? "Aggregate" : "HashAggregate"};
    std::vector<std::string> calls;
    calls.reserve(step.calls.size());
    for (const AggregateDefinition& call : step.calls)
      calls.push_back(call.name + "(" + to_string(call.arguments) + ")");
    if (!step.keys.empty()) description.details.push_back("Keys: " + to_string(values_of(step.keys)));
    if (!calls.empty()) description.details.push_back("Aggregates: " + join(calls, ", "));
    return description;
  }

  Description operator()(const Repeat& step) const {
    return {fmt::format("Repeat for {} grouping sets", step.copies.size()), "Repeat"};
  }

  Description operator()(const Totals&) const { return {"Totals", "Totals", {}, false}; }
  Description operator()(const Distinct& step) const {
    return {"Distinct " + to_string(step.keys), "Distinct", {}, false};
  }

  Description operator()(const Sort& step) const {
    if (step.top) return {fmt::format("Top {} by {}", *step.top, describe_order(step.keys)), "Top"};
    return {"Sort by " + describe_order(step.keys), "Sort", describe_contenders(step.contenders)};
  }

  Description operator()(const Limit& step) const {
    return {"Limit " + describe_range(step.offset, step.count) + (step.ties.empty() ? "" : " with ties"),
            "Limit",
            {},
            false};
  }

  Description operator()(const LimitBy& step) const {
    return {"Limit " + describe_range(step.offset, step.count) + " by " + to_string(step.keys), "LimitBy", {}, false};
  }

  Description operator()(const Fill&) const { return {"Fill", "Fill", {}, false}; }
  Description operator()(const Union&) const { return {"Union", "Union"}; }

  Description operator()(const ArrayJoin& step) const {
    return {(step.keep_empty ? "Left array join " : "Array join ") + to_string(values_of(step.arrays)), "ArrayJoin"};
  }

  Description operator()(const Join& step) const {
    Description description{"Join " + describe_join_kind(step), step.keys.empty() ? "NestedLoopJoin" : "HashJoin"};
    for (const JoinKey& key : step.keys) description.details.push_back("Key: " + to_string({key.left, key.right}));
    if (step.closest) {
      description.details.push_back("Closest: " + to_string({step.closest->key.left, step.closest->key.right}));
    }
    if (!step.conditions.empty()) description.details.push_back("Conditions: " + to_string(step.conditions));
    return description;
  }

  Description operator()(const Window& step) const {
    Description description{"Window", "Window", describe_contenders(step.contenders)};
    if (!step.partition_by.empty()) description.details.push_back("Partition by: " + to_string(step.partition_by));
    if (!step.order_by.empty()) description.details.push_back("Order by: " + describe_order(step.order_by));
    for (const WindowDefinition& call : step.calls) description.details.push_back("Function: " + call.column->name());
    return description;
  }

  Description operator()(const Output& step) const { return {"Output " + to_string(step.values), "Output", {}, false}; }

  const ExplainOptions& options;
};

size_t count_workers(const Node& node, const Description& description, size_t workers) {
  const Scan* scan = node.as<Scan>();
  const size_t most = scan && scan->final ? scan->context->settings.max_final_threads : 0;
  return !description.is_parallel ? 1 : most > 0 ? std::min(most, workers) : workers;
}

void add_lines(const Node& node, const std::string& indent, const ExplainOptions& options,
               std::vector<std::string>& lines) {
  const Description description = std::visit(Describer{options}, node.step);
  if (options.workers == 0) {
    lines.push_back(indent + description.step);
    for (const std::string& detail : description.details) lines.push_back(fmt::format("{}  - {}", indent, detail));
  } else {
    const size_t workers = count_workers(node, description, options.workers);
    lines.push_back(indent + description.physical_operator + (workers > 1 ? fmt::format(" × {}", workers) : ""));
  }
  if (const auto* gather = node.as<Gather>()) add_lines(gather->work->steps(), indent + "  ", options, lines);
  for (const NodePtr& input : node.inputs) add_lines(*input, indent + "  ", options, lines);
}

void add_estimates(const Node& node, std::vector<std::vector<Value>>& rows) {
  for (const NodePtr& input : node.inputs) add_estimates(*input, rows);
  const Scan* scan = node.as<Scan>();
  if (const auto left = scan ? estimate(*scan) : std::nullopt) {
    const ScanEstimate::Amount& amount = left->after_indexes;
    rows.push_back({scan->database, scan->name, amount.parts, amount.rows, amount.granules});
  }
}

}  // namespace

std::vector<std::string> explain(const Node& root, const ExplainOptions& options) {
  std::vector<std::string> lines;
  add_lines(root, "", options, lines);
  return lines;
}

std::vector<std::vector<Value>> explain_estimates(const Node& root) {
  std::vector<std::vector<Value>> rows;
  add_estimates(root, rows);
  return rows;
}

}  // namespace varve::plan
