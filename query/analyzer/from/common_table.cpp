#include "query/analyzer/from/common_table.h"

#include <boost/scope_exit.hpp>
#include <utility>

#include "core/text/strings.h"
#include "query/analyzer/subquery.h"
#include "query/operators/shapes/materialize.h"
#include "query/plan/join_condition.h"
#include "query/table/context.h"

namespace varve::analyzer {
namespace {

constexpr size_t kMostRounds = 1000;
constexpr size_t kMostWidenings = 10;

Relation relation_of(const Columns& columns, std::vector<Chunk> chunks, const Surroundings& surroundings) {
  Relation relation{.context = surroundings.context};
  for (const auto& [name, type] : columns)
    relation.columns.push_back({name, surroundings.analysis.columns.make(type, name)});
  relation.plan = plan::make_node(plan::Values{relation.values(), std::move(chunks)});
  return relation;
}

class Recursion {
 public:
  Recursion(const Scope::CommonTable& table, const ast::SetOperation& branches, Surroundings surroundings)
      : table_(table), branches_(branches), surroundings_(std::move(surroundings)) {}

  // Nothing if no branch reads the CTE.
  std::optional<Relation> run() {
    find_columns();
    if (steps_.empty()) return std::nullopt;
    if (branches_.mode != ast::SetOperation::Mode::all) refuse("WITH RECURSIVE without UNION ALL");
    std::vector<Chunk> all;
    const bool needs_rows = surroundings_.analysis.purpose != Analysis::Purpose::describe;
    for (size_t round = 0; needs_rows && (round == 0 || !previous_.chunks.empty()); ++round) {
      if (round > kMostRounds) {
        throw Error(ErrorCode::TOO_DEEP_RECURSION,
                    "The recursive CTE {} still gives rows after {} rounds. Add a condition that ends it.",
                    backquote(table_.item->name), kMostRounds);
      }
      previous_.chunks = run_round(round == 0 ? starts_ : steps_);
      all.insert(all.end(), previous_.chunks.begin(), previous_.chunks.end());
    }
    return relation_of(previous_.columns, std::move(all), surroundings_);
  }

 private:
  // In the first branch the name means what it would without the CTE.
  Relation analyze(const ast::QueryPtr& branch) {
    if (branch == branches_.inputs[0]) return analyze_query(*branch, surroundings_);
    table_.previous_round = &previous_;
    BOOST_SCOPE_EXIT_ALL(this) { table_.previous_round = nullptr; };
    Relation relation = analyze_query(*branch, surroundings_);
    if (relation.columns.size() == previous_.columns.size()) return relation;
    throw Error(ErrorCode::UNION_ALL_RESULT_STRUCTURES_MISMATCH,
                "The first query of {} has {} columns, but a later one has {}.", backquote(table_.item->name),
                previous_.columns.size(), relation.columns.size());
  }

  // The types widen until they hold what every branch makes of them: 1 and then n + 1 is a UInt64.
  void find_columns() {
    Relation first = analyze(branches_.inputs[0]);
    rename_columns(first, table_.item->column_aliases);
    previous_.columns = first.header();
    bool has_widened = true;
    for (size_t attempt = 0; has_widened && attempt < kMostWidenings; ++attempt) {
      const Analysis::Round round(surroundings_.analysis);
      has_widened = false;
      starts_ = {branches_.inputs[0]};
      steps_.clear();
      for (const ast::QueryPtr& branch : std::span(branches_.inputs).subspan(1)) {
        previous_.was_read = false;
        has_widened |= widen(analyze(branch).header());
        (previous_.was_read ? steps_ : starts_).push_back(branch);
      }
    }
  }

  bool widen(const Columns& given) {
    bool has_widened = false;
    for (size_t i = 0; i < given.size(); ++i) {
      Type& type = previous_.columns[i].type;
      const Type wider = plan::find_key_type(type, given[i].type).value_or(type);
      has_widened |= wider != type;
      type = wider;
    }
    return has_widened;
  }

  std::vector<Chunk> run_round(const std::vector<ast::QueryPtr>& branches) {
    Analysis& analysis = surroundings_.analysis;
    const Analysis::Round round(analysis);
    std::vector<Chunk> chunks;
    for (const ast::QueryPtr& branch : branches) {
      const ColumnId first_inner = analysis.columns.next_id();
      Relation relation = analyze(branch);
      refuse_if_correlated(relation, first_inner, "a recursive CTE");
      for (size_t i = 0; i < relation.columns.size(); ++i) {
        ExpressionPtr& value = relation.columns[i].value;
        value = make_cast(value, previous_.columns[i].type, CastMode::checked);
      }
      auto rows = materialize(*analysis.run(std::move(relation)).rows, surroundings_.context->execution);
      if (rows) chunks.push_back(std::move(*rows));
    }
    return chunks;
  }

  const Scope::CommonTable& table_;
  const ast::SetOperation& branches_;
  const Surroundings surroundings_;
  std::vector<ast::QueryPtr> starts_;
  std::vector<ast::QueryPtr> steps_;
  PreviousRound previous_;
};

}  // namespace

Relation analyze_common_table(const Scope::CommonTable& table, const Scope& scope) {
  Surroundings surroundings = scope.for_subquery();
  surroundings.outer = table.owner;
  if (PreviousRound* previous = table.previous_round) {
    previous->was_read = true;
    return relation_of(previous->columns, previous->chunks, surroundings);
  }
  const RaisedFlag is_open(table.is_open);
  const auto* branches = table.item->query->as<ast::SetOperation>();
  if (table.may_recurse && branches && branches->kind == ast::SetOperation::Kind::union_) {
    if (std::optional<Relation> rows = Recursion(table, *branches, surroundings).run()) return std::move(*rows);
  }
  Relation relation = analyze_query(*table.item->query, surroundings);
  rename_columns(relation, table.item->column_aliases);
  return relation;
}

}  // namespace varve::analyzer
