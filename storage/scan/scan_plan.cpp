#include "storage/scan/scan_plan.h"

#include <algorithm>
#include <numeric>

#include "core/vector/binary.h"
#include "expr/evaluator.h"
#include "storage/scan/column_ids.h"
#include "storage/scan/pruning.h"
#include "storage/scan/skipping.h"

namespace varve {
namespace {

// FINAL hides the rows that only mark a deletion.
ExpressionPtr liveness_condition(const TableSchema& schema) {
  const CombiningPolicy& policy = schema.combining;
  const auto equals = [&](size_t column, uint64_t value) {
    return make_call("equals", {reference_to(schema, {.column = column}), make_literal(value)});
  };
  if (policy.is_deleted) return equals(*policy.is_deleted, 0);
  return policy.kind == CombiningPolicy::Kind::collapsing ? equals(*policy.sign, 1) : nullptr;
}

Expressions conjuncts_of(const ScanRequest& request) {
  const TableSchema& schema = *request.schema;
  Expressions conjuncts;
  if (request.filter) {
    conjuncts = split_conjuncts(substitute(request.filter, [&](const ExpressionPtr& subtree) -> ExpressionPtr {
      if (!subtree->is_column() || subtree->column_id() >= kFirstLambdaParameter) return nullptr;
      return make_column(id_of(schema, request.columns[subtree->column_id()]), subtree->type(), subtree->name());
    }));
  }
  if (ExpressionPtr liveness = request.final ? liveness_condition(schema) : nullptr) conjuncts.push_back(liveness);
  std::stable_partition(conjuncts.begin(), conjuncts.end(), [](const auto& one) { return !one->can_throw(); });
  return conjuncts;
}

// Whether a row that fails `conjunct` can be left unread. Under FINAL it might replace a row that passes.
bool applies_before_combining(const ScanRequest& request, const ExpressionPtr& conjunct) {
  return !combines_rows(request) || request.schema->follows_from_key(conjunct);
}

// Evaluates the conjuncts that have one value in a whole part, on a table with a row for each part.
class PartFilter {
 public:
  explicit PartFilter(const ScanRequest& request) : request_(request), schema_(*request.schema) {}

  // The numbers of the parts that pass. Removes the conjuncts that this settles.
  std::vector<uint32_t> select(Expressions& conjuncts) {
    std::erase_if(conjuncts, [&](const ExpressionPtr& conjunct) {
      if (!applies_before_combining(request_, conjunct)) return false;
      add_implied_partition(*conjunct);
      return add_condition(conjunct);
    });
    if (conditions_.empty() || request_.parts.empty()) {
      std::vector<uint32_t> all(request_.parts.size());
      std::iota(all.begin(), all.end(), 0);
      return all;
    }
    const ExpressionPtr condition = make_conjunction(conditions_);
    const std::vector<ColumnId> layout = columns_used(condition);
    Chunk facts{.rows = request_.parts.size()};
    for (const ColumnId id : layout) facts.columns.push_back(fact_of_each_part(id));
    RowFilter filter(condition, layout);
    const Rows selected = filter.select(facts);
    return {selected.begin(), selected.end()};
  }

 private:
  ExpressionPtr partition_element(size_t element) const {
    return make_column(first_free_id(schema_) + element, schema_.partition_key[element]->type());
  }

  bool add_condition(const ExpressionPtr& conjunct) {
    const ExpressionPtr condition = substitute(conjunct, [&](const ExpressionPtr& subtree) -> ExpressionPtr {
      for (size_t element = 0; element < schema_.partition_key.size(); ++element) {
        if (*subtree == *schema_.partition_key[element]) return partition_element(element);
      }
      return nullptr;
    });
    const std::vector<ColumnId> columns = columns_used(condition);
    if (!columns.empty() && columns[0] < id_of(schema_, {ScanColumn::Kind::part_name})) return false;
    if (condition->can_throw() || !condition->is_deterministic()) return false;
    conditions_.push_back(condition);
    return true;
  }

  // With PARTITION BY id % 10, the conjunct id = 13 leaves only the partition 3.
  void add_implied_partition(const Expression& conjunct) {
    if (!conjunct.is_call("equals")) return;
    const ExpressionPtr& column = conjunct.arguments()[0];
    const ExpressionPtr& constant = conjunct.arguments()[1];
    if (!column->is_column() || !constant->is_constant() || constant->value().is_null()) return;
    if (column->type().plain() != constant->type().plain() || !has_bounds(column->type())) return;
    if (column->type().is_float()) return;  // -0 equals 0, and a function can tell them apart.

    for (size_t element = 0; element < schema_.partition_key.size(); ++element) {
      const ExpressionPtr& key = schema_.partition_key[element];
      if (key->can_throw() || key->type().is_nullable() || key->type().is_float() || key->type().is_nested()) continue;
      if (columns_used(key) != std::vector{column->column_id()}) continue;
      const ExpressionPtr implied = substitute(key, [&](const ExpressionPtr& subtree) {
        return *subtree == *column ? make_constant(subtree->type(), constant->value()) : nullptr;
      });
      conditions_.push_back(make_call("equals", {partition_element(element), implied}));
    }
  }

  Vector fact_of_each_part(ColumnId id) const {
    const bool is_partition_element = id >= first_free_id(schema_);
    const size_t element = id - first_free_id(schema_);
    const ScanColumn column = column_with_id(schema_, id);
    VectorBuilder facts(is_partition_element ? schema_.partition_key[element]->type()
                                             : scan_column_type(schema_, column));
    for (const auto& [part, name] : request_.parts) {
      const Partition& partition = part->footer().partition;
      if (is_partition_element) {
        facts.append_value(partition_key_values(schema_, partition)[element]);
      } else {
        facts.append_string(column.kind == ScanColumn::Kind::part_name ? name : partition.id);
      }
    }
    return facts.finish();
  }

  const ScanRequest& request_;
  const TableSchema& schema_;
  Expressions conditions_;
};

// Applies the pruner of each conjunct to the granules of a part.
class GranuleFilter {
 public:
  GranuleFilter(const ScanRequest& request, const Expressions& conjuncts) {
    for (size_t i = 0; i < conjuncts.size(); ++i) {
      PrunerPtr pruner = make_pruner(*request.schema, conjuncts[i]);
      if (pruner) tests_.push_back({std::move(pruner), proof_of(i), applies_before_combining(request, conjuncts[i])});
    }
  }

  std::vector<PlannedGranule> select(uint32_t part, const PartReader& reader) {
    std::vector<PlannedGranule> granules(reader.granules().size());
    for (uint32_t i = 0; i < granules.size(); ++i) granules[i] = {part, i};
    for (const Test& test : tests_) {
      if (granules.empty()) break;
      const std::vector<Outcomes> outcomes = test.pruner->judge(reader);
      const auto fails = [&](const PlannedGranule& one) { return (outcomes[one.granule] & kMayBeTrue) == 0; };
      if (test.drops_granules) std::erase_if(granules, fails);
      for (PlannedGranule& granule : granules) {
        granule.fails_filter |= fails(granule);
        if (outcomes[granule.granule] == kMayBeTrue) granule.proven |= test.bit;
      }
    }
    return granules;
  }

 private:
  struct Test {
    PrunerPtr pruner;
    ProvenConjuncts bit = 0;
    bool drops_granules = false;
  };

  std::vector<Test> tests_;
};

// Applies the skip indexes, which cost a read, to the granules that the bounds have left.
class IndexFilter {
 public:
  IndexFilter(const ScanRequest& request, const Expressions& conjuncts, std::set<std::string>& indexes_used) {
    Expressions before;
    Expressions after;
    for (const ExpressionPtr& one : conjuncts) (applies_before_combining(request, one) ? before : after).push_back(one);
    before_combining_ = make_skip_test(*request.schema, before, indexes_used);
    after_combining_ = make_skip_test(*request.schema, after, indexes_used);
  }

  void narrow(const PartReader& part, std::vector<PlannedGranule>& granules) {
    const auto fails = [&](const SkipTestPtr& test, size_t granule) { return test && !test->may_match(part, granule); };
    std::erase_if(granules, [&](const PlannedGranule& one) { return fails(before_combining_, one.granule); });
    for (PlannedGranule& one : granules) one.fails_filter = one.fails_filter || fails(after_combining_, one.granule);
  }

 private:
  SkipTestPtr before_combining_;
  SkipTestPtr after_combining_;
};

// The same condition, asking for the lengths of strings where it does not need their text.
ExpressionPtr with_lengths_for_text(const TableSchema& schema, const ExpressionPtr& conjunct) {
  const auto lengths_of_first_argument = [&](const Expression& call) -> ExpressionPtr {
    const Expression& argument = *call.arguments()[0];
    if (!argument.is_column() || argument.column_id() >= schema.columns.size()) return nullptr;
    if (argument.type().id() != TypeId::string) return nullptr;
    return reference_to(schema, {ScanColumn::Kind::string_lengths, argument.column_id()});
  };
  const auto compares_with_nothing = [&](std::string_view function) {
    return conjunct->is_call(function) && conjunct->arguments()[1]->is_constant() &&
           conjunct->arguments()[1]->type().id() == TypeId::string && conjunct->arguments()[1]->value() == Value("");
  };

  const bool asks_empty = conjunct->is_call("empty") || compares_with_nothing("equals");
  if (asks_empty || conjunct->is_call("notEmpty") || compares_with_nothing("notEquals")) {
    const ExpressionPtr lengths = lengths_of_first_argument(*conjunct);
    if (lengths) return make_call(asks_empty ? "equals" : "notEquals", {lengths, make_literal(0U)});
  }
  return substitute(conjunct, [&](const ExpressionPtr& subtree) -> ExpressionPtr {
    const ExpressionPtr lengths = subtree->is_call("length") ? lengths_of_first_argument(*subtree) : nullptr;
    return lengths && lengths->type() == subtree->type() ? lengths : nullptr;
  });
}

void add_part(const Part& part, ScanEstimate::Amount& amount) {
  ++amount.parts;
  amount.granules += part.footer().granules;
  amount.rows += part.rows();
}

void add_granules(const Part& part, const std::vector<PlannedGranule>& granules, ScanEstimate::Amount& amount) {
  amount.parts += !granules.empty();
  amount.granules += granules.size();
  for (const PlannedGranule& granule : granules) amount.rows += part.reader().granules()[granule.granule].rows;
}

}  // namespace

ScanPlan plan_scan(const ScanRequest& request) {
  ScanPlan plan{.conjuncts = conjuncts_of(request)};
  for (const VisiblePart& visible : request.parts) add_part(*visible.part, plan.estimate.total);
  const std::vector<uint32_t> parts = PartFilter(request).select(plan.conjuncts);

  GranuleFilter filter(request, plan.conjuncts);
  IndexFilter indexes(request, plan.conjuncts, plan.estimate.skip_indexes);
  for (const uint32_t number : parts) {
    const Part& part = *request.parts[number].part;
    add_part(part, plan.estimate.after_partition_key);
    std::vector<PlannedGranule> granules = filter.select(number, part.reader());
    add_granules(part, granules, plan.estimate.after_bounds);
    indexes.narrow(part.reader(), granules);
    add_granules(part, granules, plan.estimate.after_indexes);
    plan.granules.insert(plan.granules.end(), granules.begin(), granules.end());
  }
  for (ExpressionPtr& conjunct : plan.conjuncts) conjunct = with_lengths_for_text(*request.schema, conjunct);
  return plan;
}

ScanEstimate estimate_scan(const ScanRequest& request) { return plan_scan(request).estimate; }

}  // namespace varve
