// Makes count(x) a count() where x cannot be NULL, and answers a count() of a whole table without reading it.
#include <algorithm>

#include "query/plan/rules/rules.h"
#include "query/table/table.h"

namespace varve::plan {
namespace {

bool counts_every_row(const AggregateDefinition& call) {
  return call.name == "count" && std::all_of(call.arguments.begin(), call.arguments.end(), [](const auto& argument) {
           return !argument->is_call() && !argument->type().is_nullable();
         });
}

}  // namespace

void count_from_metadata(NodePtr& node, ColumnMaker& columns) {
  Aggregate* aggregate = node->as<Aggregate>();
  if (!aggregate) return;
  for (AggregateDefinition& call : aggregate->calls) {
    if (!counts_every_row(call) || call.arguments.empty()) continue;
    call.arguments.clear();
    call.function = columns.aggregate("count", {}, {}).function;
  }

  if (!aggregate->keys.empty() || !std::all_of(aggregate->calls.begin(), aggregate->calls.end(), counts_every_row))
    return;
  const Node* input = &node->input();
  while (input->as<Compute>()) input = &input->input();
  const Scan* scan = input->as<Scan>();
  if (!scan || scan->filter || scan->final) return;
  const std::optional<uint64_t> rows = scan->table->row_count(*scan->context);
  if (!rows) return;

  Values counts{.chunks = {Chunk{.rows = 1}}};
  for (const AggregateDefinition& call : aggregate->calls) {
    counts.columns.push_back(call.column);
    counts.chunks[0].columns.push_back(Vector::constant(call.column->type(), *rows, 1));
  }
  node = make_node(std::move(counts));
}

}  // namespace varve::plan
