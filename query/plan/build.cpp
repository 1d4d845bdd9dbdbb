#include "query/plan/build.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "expr/evaluator.h"
#include "query/operators/aggregate.h"
#include "query/operators/array_join.h"
#include "query/operators/contenders.h"
#include "query/operators/fill.h"
#include "query/operators/limit.h"
#include "query/operators/shapes/blocking.h"
#include "query/operators/shapes/compose.h"
#include "query/operators/shapes/transform.h"
#include "query/operators/sort.h"
#include "query/operators/ties.h"
#include "query/plan/build_join.h"
#include "query/plan/build_scan.h"
#include "query/plan/columns.h"
#include "query/plan/fill_step.h"
#include "query/plan/shard_work.h"
#include "query/plan/stream.h"
#include "query/plan/totals.h"
#include "query/table/table.h"

namespace varve::plan {
namespace {

using RowCounter = std::shared_ptr<std::atomic<uint64_t>>;

// A source that keeps its plan alive, because scans refer to the contexts in it.
class PlannedSource final : public Source {
 public:
  PlannedSource(NodePtr root, SourcePtr source) : root_(std::move(root)), source_(std::move(source)) {}

  size_t start() override { return source_->start(); }
  std::unique_ptr<Cursor> open() override { return source_->open(); }

 private:
  NodePtr root_;
  SourcePtr source_;
};

const Node& skip_computes(const Node& start) {
  const Node* node = &start;
  while (node->as<Compute>()) node = &node->input();
  return *node;
}

// The node whose rows the outermost LIMIT chooses from, or null.
const Node* find_limited_node(const Node& root) {
  const Node& limit = skip_computes(root.input());
  if (!limit.as<Limit>()) return nullptr;
  const Node& limited = skip_computes(limit.input());
  return limited.as<Sort>() ? &limited.input() : &limit.input();
}

// Whether the query fixes the order of the node's rows: they were sorted, or made by a function such as numbers().
bool has_fixed_order(const Node& node) {
  if (const auto* scan = node.as<Scan>()) return scan->database.empty();
  if (node.as<Sort>() || node.as<Values>() || node.as<Window>()) return true;
  return !node.inputs.empty() && !node.as<Aggregate>() && !node.as<Union>() && has_fixed_order(node.input());
}

bool needs_rows_in_order(const Aggregate& step, const Node& input) {
  const auto depends_on_order = [](const AggregateDefinition& call) { return depends_on_row_order(call.name); };
  return std::ranges::any_of(step.calls, depends_on_order) && has_fixed_order(input);
}

SourcePtr count_rows(SourcePtr input, const RowCounter& counter) {
  return make_transform(std::move(input), [counter]() -> ChunkFunction {
    return [counter](Chunk chunk) {
      *counter += chunk.rows;
      return chunk;
    };
  });
}

// LIMIT 0 wants no row, but the totals are made only when the steps below it start.
SourcePtr start_for_totals(Source& input) {
  input.start();
  return make_chunk_source({});
}

ChunkExpander make_repeater(const std::vector<Expressions>& copies, const std::vector<ColumnId>& layout) {
  auto evaluators = std::make_shared<std::vector<Evaluator>>();
  for (const Expressions& values : copies) evaluators->emplace_back(values, layout);
  return [evaluators](Chunk input) -> ChunkGenerator {
    return [evaluators, chunk = std::move(input), copy = size_t{0}]() mutable -> std::optional<Chunk> {
      if (copy == evaluators->size()) return std::nullopt;
      return (*evaluators)[copy++].evaluate(chunk);
    };
  };
}

// Builds one step, from the streams of its inputs.
class StepBuilder {
 public:
  StepBuilder(const Node& node, std::vector<Stream> inputs, const ColumnSet& needed, const Execution& execution)
      : node_(node), inputs_(std::move(inputs)), needed_(needed), execution_(execution) {}

  Stream operator()(const Scan& step) {
    Expressions columns;
    for (const ScannedColumn& scanned : step.columns) {
      if (needed_.contains(scanned.column->column_id())) columns.push_back(scanned.column);
    }
    return {build_scan(step, needed_), std::move(columns)};
  }

  Stream operator()(const Values& step) { return {make_chunk_source(step.chunks), step.columns}; }

  Stream operator()(const Gather& step) { return {step.work->run(), step.columns}; }

  Stream operator()(const Filter& step) {
    input().filter(step.condition, needed_);
    return std::move(input());
  }

  Stream operator()(const Compute& step) {
    input().project(carried_and(step.definitions));
    return std::move(input());
  }

  Stream operator()(const Aggregate& step) {
    return aggregate(std::move(input()), step, needs_rows_in_order(step, node_.input()), execution_);
  }

  Stream operator()(const Repeat& step) {
    std::vector<Expressions> copies;
    Expressions columns;
    for (const Expressions& values : step.copies) {
      const Definitions copy = carried_and(pair_up(step.columns, values));
      copies.push_back(values_of(copy));
      columns = columns_of(copy);
    }
    auto make_expander = [copies, layout = ids_of(input().columns)] { return make_repeater(copies, layout); };
    return {make_expansion(std::move(input().source), std::move(make_expander)), std::move(columns)};
  }

  Stream operator()(const Totals& step) {
    auto sum_up = [step, columns = input().columns, &execution = execution_](Source& rows) {
      std::vector<Chunk> groups = read_all(rows, execution);
      Stream counted{make_chunk_source(groups), columns};
      if (step.condition) counted.filter(step.condition, set_of(counted.columns));
      *step.row = read_all(*aggregate(std::move(counted), {.calls = step.merges}, false, execution).source, execution);
      return make_chunk_source(std::move(groups));
    };
    return with_source(make_blocking(std::move(input().source), std::move(sum_up)));
  }

  Stream operator()(const Distinct& step) { return (*this)(LimitBy{step.keys}); }

  Stream operator()(const Sort& step) {
    if (step.contenders) keep_only(*step.contenders);
    std::vector<SortKey> keys = input().sort_keys(step.keys);
    SourcePtr& rows = input().source;
    return with_source(step.top ? make_top(std::move(rows), std::move(keys), *step.top, step.bound, execution_)
                                : make_sort(std::move(rows), std::move(keys), execution_));
  }

  Stream operator()(const Limit& step) {
    SourcePtr& rows = input().source;
    if (step.count == 0 && has_totals(node_)) return with_source(make_blocking(std::move(rows), start_for_totals));
    if (step.ties.empty()) return with_source(make_limit(std::move(rows), step.offset, step.count, execution_));
    return with_source(
        make_limit_with_ties(std::move(rows), step.offset, step.count, input().sort_keys(step.ties), execution_));
  }

  Stream operator()(const LimitBy& step) {
    std::vector<size_t> keys = input().positions(step.keys);
    return with_source(make_limit_by(std::move(input().source), std::move(keys), step.offset, step.count, execution_));
  }

  Stream operator()(const Fill& step) {
    Filling filling{.types = types_of(input().columns), .rows_wanted = step.rows_wanted};
    for (const FillColumn& key : step.keys) {
      filling.keys.push_back({input().sort_keys({key.key})[0], make_fill_step(key), key.from, key.to});
    }
    for (const auto& [column, value] : step.interpolations) {
      auto evaluator = std::make_shared<Evaluator>(Expressions{value}, ids_of(input().columns));
      auto compute = [evaluator](const Chunk& row) { return evaluator->evaluate(row).columns[0]; };
      filling.interpolations.push_back({input().positions({column})[0], std::move(compute)});
    }
    return with_source(make_fill(std::move(input().source), std::move(filling), execution_));
  }

  Stream operator()(const Union& step) {
    std::vector<SourcePtr> sources;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i].project(pair_up(step.columns, step.values[i]));
      sources.push_back(std::move(inputs_[i].source));
    }
    return {make_concatenation(std::move(sources)), step.columns};
  }

  Stream operator()(const ArrayJoin& step) {
    input().project(carried_and(step.arrays));
    return with_source(make_array_join(std::move(input().source), step.arrays.size(), step.keep_empty, execution_));
  }

  Stream operator()(const Join& step) {
    return build_join(step, std::move(inputs_[0]), std::move(inputs_[1]), needed_, execution_);
  }

  Stream operator()(const Window& step) {
    if (step.contenders) keep_only(*step.contenders);
    varve::Window window{types_of(input().columns), input().positions(step.partition_by),
                         input().sort_keys(step.order_by)};
    for (const WindowDefinition& call : step.calls) {
      window.calls.push_back({call.function, input().positions(call.arguments), call.frame});
      input().columns.push_back(call.column);
    }
    return with_source(make_window(std::move(input().source), std::move(window), execution_));
  }

  Stream operator()(const Output& step) {
    input().project(pair_up(step.values, step.values));
    return std::move(input());
  }

 private:
  static Stream aggregate(Stream input, const Aggregate& step, bool in_order, const Execution& execution) {
    OperatorInput values;
    Aggregation aggregation{.keys = values.positions(values_of(step.keys)), .in_order = in_order};
    Expressions columns = columns_of(step.keys);
    for (const AggregateDefinition& call : step.calls) {
      aggregation.calls.push_back({call.function, values.positions(call.arguments)});
      columns.push_back(call.column);
    }
    aggregation.input_types = types_of(values.values());
    return {make_aggregate(values.read(std::move(input)), std::move(aggregation), execution), std::move(columns)};
  }

  void keep_only(const Contenders& wanted) {
    input().source = keep_contenders(std::move(input().source), input().positions(wanted.group_by),
                                     input().sort_keys({wanted.key})[0], wanted.places);
  }

  Stream& input() { return inputs_[0]; }
  Stream with_source(SourcePtr source) { return {std::move(source), std::move(input().columns)}; }

  Definitions carried_and(const Definitions& added) {
    Definitions definitions = input().carried(needed_);
    definitions.insert(definitions.end(), added.begin(), added.end());
    return definitions;
  }

  const Node& node_;
  std::vector<Stream> inputs_;
  const ColumnSet& needed_;
  const Execution& execution_;
};

struct PlanBuilder {
  // The stream has those of `needed` that the node gives, and no other column.
  Stream build(Node& node, const ColumnSet& needed) const {
    const ColumnSet input_needed = needed_from_inputs(node, needed);
    std::vector<Stream> inputs;
    inputs.reserve(node.inputs.size());
    for (const NodePtr& input : node.inputs) inputs.push_back(build(*input, input_needed));

    Stream stream = std::visit(StepBuilder(node, std::move(inputs), needed, execution), std::as_const(node.step));
    if (!node.as<Output>()) stream.keep_only(needed);
    if (&node == limited) stream.source = count_rows(std::move(stream.source), rows_before_limit);
    return stream;
  }

  const Execution& execution;
  const Node* limited = nullptr;
  RowCounter rows_before_limit = std::make_shared<std::atomic<uint64_t>>(0);
};

}  // namespace

SelectResult build(NodePtr root, const Execution& execution) {
  const PlanBuilder builder{execution, find_limited_node(*root)};
  SourcePtr rows = builder.build(*root, {}).source;

  SelectResult result;
  if (builder.limited) {
    result.rows_before_limit = [counter = builder.rows_before_limit, gather = builder.limited->as<Gather>()] {
      return std::max(counter->load(), gather ? gather->work->rows_before_limit() : 0);
    };
  }
  if (has_totals(*root)) result.totals = [plan = root.get()] { return totals_row(*plan); };
  result.rows = std::make_unique<PlannedSource>(std::move(root), std::move(rows));
  return result;
}

}  // namespace varve::plan
