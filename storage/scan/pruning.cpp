#include "storage/scan/pruning.h"

#include <algorithm>
#include <optional>

#include "expr/evaluator.h"
#include "expr/value_set.h"
#include "storage/scan/column_ids.h"

namespace varve {
namespace {

constexpr size_t kLargestUsefulSet = 1 << 20;

Outcomes outcomes(bool may_be_true, bool may_be_false) {
  return (may_be_true ? kMayBeTrue : 0) | (may_be_false ? kMayBeFalse : 0);
}

// The left side of a test: a monotonic function of something that has bounds.
struct Operand {
  const TableSchema* schema = nullptr;
  std::optional<size_t> key_element;
  ExpressionPtr input;     // The key's element, the summary's expression, or else a stored column.
  ExpressionPtr function;  // Of the one column with the id `bound_id`.
  ColumnId bound_id = 0;
  const Summary* summary = nullptr;

  const GranuleBounds* bounds_in(const PartReader& part) const {
    if (summary) return part.summary_bounds(*schema, *summary);
    return key_element ? part.key_bounds(*schema, *key_element)
                       : part.column_bounds(schema->columns[input->column_id()]);
  }
};

std::optional<Operand> operand_over(const TableSchema& schema, const ExpressionPtr& expression,
                                    const ExpressionPtr& input, std::optional<size_t> key_element) {
  if (!has_bounds(input->type())) return std::nullopt;
  const ColumnId id = first_free_id(schema);
  const ExpressionPtr bound = make_column(id, input->type());
  const ExpressionPtr function =
      substitute(expression, [&](const ExpressionPtr& subtree) { return *subtree == *input ? bound : nullptr; });
  if (columns_used(function) != std::vector{id} || function->can_throw() || !function->is_deterministic()) {
    return std::nullopt;
  }
  if (!function->is_column() && monotonicity(*function, *bound) == Monotonicity::none) return std::nullopt;
  return Operand{&schema, key_element, input, function, id};
}

std::optional<Operand> find_operand(const TableSchema& schema, const ExpressionPtr& expression) {
  for (size_t element = 0; element < schema.sorting_key.size(); ++element) {
    const ExpressionPtr& key = schema.sorting_key[element].expression;
    if (key->is_column()) continue;
    if (auto operand = operand_over(schema, expression, key, element)) return operand;
  }
  const std::vector<ColumnId> columns = columns_used(expression);
  if (columns.size() != 1 || columns[0] >= schema.columns.size()) return std::nullopt;
  return operand_over(schema, expression, reference_to(schema, {.column = columns[0]}), std::nullopt);
}

// A test that is decided by some expressions of the operand at both ends of a granule's range.
class RangePruner : public Pruner {
 public:
  RangePruner(Operand operand, const Expressions& probes)
      : operand_(std::move(operand)), evaluator_(probes, {&operand_.bound_id, 1}) {}

  std::vector<Outcomes> judge(const PartReader& part) final {
    std::vector<Outcomes> result(part.granules().size(), kMayBeAnything);
    const GranuleBounds* bounds = operand_.bounds_in(part);
    if (!bounds) return result;
    const Vector& ends = bounds->extremes;
    Chunk probes = evaluator_.evaluate({{ends.with_type(operand_.input->type())}, ends.size()});
    for (Vector& probe : probes.columns) probe = probe.flatten();
    judge_ranges(probes.columns, result);

    // A function may turn NULL into a value, or a value into NULL.
    const Outcomes of_null = operand_.function->is_column() ? outcomes_of_null() : kMayBeAnything;
    const uint8_t* null_probes = probes.columns[0].nulls();
    for (size_t i = 0; i < result.size(); ++i) {
      const auto [nulls, has_nan] = bounds->gaps[i];
      if (has_nan || (null_probes && (null_probes[2 * i] || null_probes[2 * i + 1]))) result[i] = kMayBeAnything;
      if (nulls > 0) result[i] = (nulls == part.granules()[i].rows ? 0 : result[i]) | of_null;
    }
    return result;
  }

 private:
  // Each probe has two rows for each granule, and either of them may be the lower.
  virtual void judge_ranges(std::span<const Vector> probes, std::span<Outcomes> result) const = 0;
  virtual Outcomes outcomes_of_null() const { return kMayBeNull; }

  const Operand operand_;
  Evaluator evaluator_;
};

// Its one probe changes at most once along the range, as `x < c` does.
class ThresholdPruner final : public RangePruner {
 public:
  using RangePruner::RangePruner;

 private:
  void judge_ranges(std::span<const Vector> probes, std::span<Outcomes> result) const override {
    const uint8_t* holds = probes[0].values<uint8_t>().data();
    for (size_t i = 0; i < result.size(); ++i) {
      result[i] = outcomes(holds[2 * i] | holds[2 * i + 1], !(holds[2 * i] & holds[2 * i + 1]));
    }
  }
};

// Its one probe is the operand itself.
class MembershipPruner final : public RangePruner {
 public:
  MembershipPruner(const Operand& operand, const Vector& members)
      : RangePruner(operand, {operand.function}),
        members_(members),
        order_(sort_rows({&members, 1}, members.size(), std::array{SortKey{}})) {}

 private:
  void judge_ranges(std::span<const Vector> probes, std::span<Outcomes> result) const override {
    const Vector& ends = probes[0];
    for (size_t i = 0; i < result.size(); ++i) {
      const int direction = compare_rows(ends, 2 * i, ends, 2 * i + 1);
      const size_t low = 2 * i + (direction > 0);
      const auto first = std::partition_point(
          order_.begin(), order_.end(), [&](uint32_t member) { return compare_rows(members_, member, ends, low) < 0; });
      const bool has_member = first != order_.end() && compare_rows(members_, *first, ends, low ^ 1) <= 0;
      // A set tells -0 from 0, and their bounds do not.
      result[i] = outcomes(has_member, !has_member || direction != 0 || ends.type().is_float());
    }
  }
  Outcomes outcomes_of_null() const override { return kMayBeNull | kMayBeFalse; }

  const Vector members_;
  const std::vector<uint32_t> order_;
};

class NullPruner final : public Pruner {
 public:
  explicit NullPruner(Operand operand) : operand_(std::move(operand)) {}

  std::vector<Outcomes> judge(const PartReader& part) override {
    std::vector<Outcomes> result(part.granules().size(), kMayBeAnything);
    const GranuleBounds* bounds = operand_.bounds_in(part);
    for (size_t i = 0; bounds && i < result.size(); ++i) {
      result[i] = outcomes(bounds->gaps[i].nulls > 0, bounds->gaps[i].nulls < part.granules()[i].rows);
    }
    return result;
  }

 private:
  const Operand operand_;
};

class Negation final : public Pruner {
 public:
  explicit Negation(PrunerPtr inner) : inner_(std::move(inner)) {}

  std::vector<Outcomes> judge(const PartReader& part) override {
    std::vector<Outcomes> result = inner_->judge(part);
    for (Outcomes& one : result) one = outcomes(one & kMayBeFalse, one & kMayBeTrue) | (one & kMayBeNull);
    return result;
  }

 private:
  const PrunerPtr inner_;
};

class Conjunction final : public Pruner {
 public:
  // A null term is one that may be anything.
  explicit Conjunction(std::vector<PrunerPtr> terms) : terms_(std::move(terms)) {}

  std::vector<Outcomes> judge(const PartReader& part) override {
    std::vector<Outcomes> result(part.granules().size(), kMayBeTrue);
    for (const PrunerPtr& term : terms_) {
      const std::vector<Outcomes> next = term ? term->judge(part) : std::vector(result.size(), kMayBeAnything);
      for (size_t i = 0; i < result.size(); ++i) {
        const bool is_false = result[i] == kMayBeFalse || next[i] == kMayBeFalse;
        result[i] = is_false ? kMayBeFalse : (result[i] & next[i] & kMayBeTrue) | ((result[i] | next[i]) & ~kMayBeTrue);
      }
    }
    return result;
  }

 private:
  const std::vector<PrunerPtr> terms_;
};

PrunerPtr negation(PrunerPtr test) { return test ? std::make_unique<Negation>(std::move(test)) : nullptr; }

PrunerPtr conjunction(std::vector<PrunerPtr> terms) {
  if (std::all_of(terms.begin(), terms.end(), [](const PrunerPtr& term) { return !term; })) return nullptr;
  return std::make_unique<Conjunction>(std::move(terms));
}

// What every match of a pattern starts with, and whether all that start with it match.
struct Prefix {
  std::string text;
  bool is_enough = false;
};

Prefix prefix_of_like(std::string_view pattern) {
  const size_t end = std::min(pattern.find_first_of("%_\\"), pattern.size());
  return {std::string(pattern.substr(0, end)), pattern.substr(end) == "%"};
}

class PrunerMaker {
 public:
  PrunerMaker(const TableSchema& schema, const Summary* only) : schema_(schema), only_(only) {}

  PrunerPtr make(const ExpressionPtr& condition) const {
    if (!condition->is_call()) return of_number(condition);
    const std::string& name = condition->name();
    const Expressions& arguments = condition->arguments();
    if (name == "and" || name == "or") return of_junction(arguments, name == "or");
    if (name == "not") return negation(make(arguments[0]));
    if (condition->set() && name == "in") return of_membership(*condition);
    if (condition->set() && name == "notIn") return of_exclusion(*condition);
    if (name == "isNull") return of_null(arguments[0]);
    if (name == "isNotNull") return negation(of_null(arguments[0]));
    if (name == "empty") return of_emptiness(arguments[0]);
    if (name == "notEmpty") return negation(of_emptiness(arguments[0]));
    if (arguments.size() != 2 || !arguments[1]->is_constant()) return nullptr;
    return of_comparison(name, arguments[0], arguments[1]);
  }

 private:
  std::optional<Operand> operand_of(const ExpressionPtr& expression) const {
    if (!only_) return find_operand(schema_, expression);
    std::optional<Operand> operand = operand_over(schema_, expression, only_->expression, std::nullopt);
    if (operand) operand->summary = only_;
    return operand;
  }

  PrunerPtr of_junction(const Expressions& arguments, bool is_or) const {
    std::vector<PrunerPtr> terms;
    for (const ExpressionPtr& argument : arguments) terms.push_back(is_or ? negation(make(argument)) : make(argument));
    return is_or ? negation(conjunction(std::move(terms))) : conjunction(std::move(terms));
  }

  PrunerPtr of_comparison(std::string_view name, const ExpressionPtr& left, const ExpressionPtr& constant) const {
    if (name == "less" || name == "lessOrEquals" || name == "greater" || name == "greaterOrEquals") {
      return of_threshold(name, left, constant);
    }
    if (name == "equals") return of_equality(left, constant);
    if (name == "notEquals") return negation(of_equality(left, constant));
    if (left->type().id() != TypeId::string || !constant->value().is<std::string>()) return nullptr;
    const std::string text = constant->value().string();
    if (name == "startsWith") return of_prefix(left, {text, true});
    if (name == "like") return of_prefix(left, prefix_of_like(text));
    if (name == "notLike") return negation(of_prefix(left, prefix_of_like(text)));
    return nullptr;
  }

  PrunerPtr of_threshold(std::string_view name, const ExpressionPtr& left, const ExpressionPtr& constant) const {
    std::optional<Operand> operand = operand_of(left);
    // An Enum is ordered by its numbers, and a string constant that it lacks has none.
    if (!operand || (left->type().is_enum() && constant->type().is_string())) return nullptr;
    const ExpressionPtr probe = make_call(name, {operand->function, constant});
    if (probe->can_throw() || probe->type().physical() != Physical::u8) return nullptr;
    return std::make_unique<ThresholdPruner>(std::move(*operand), Expressions{probe});
  }

  PrunerPtr of_equality(const ExpressionPtr& left, const ExpressionPtr& constant) const {
    std::vector<PrunerPtr> terms;
    terms.push_back(of_threshold("greaterOrEquals", left, constant));
    terms.push_back(of_threshold("lessOrEquals", left, constant));
    return conjunction(std::move(terms));
  }

  PrunerPtr of_number(const ExpressionPtr& value) const {
    return value->type().is_number() ? negation(of_equality(value, make_literal(0U))) : nullptr;
  }

  PrunerPtr of_emptiness(const ExpressionPtr& value) const {
    return value->type().id() == TypeId::string ? of_equality(value, make_literal("")) : nullptr;
  }

  PrunerPtr of_prefix(const ExpressionPtr& left, const Prefix& prefix) const {
    const size_t last = prefix.text.find_last_not_of('\xff');
    if (last == std::string::npos) return nullptr;
    std::string after = prefix.text.substr(0, last + 1);
    ++after.back();
    std::vector<PrunerPtr> terms;
    terms.push_back(of_threshold("greaterOrEquals", left, make_literal(prefix.text)));
    terms.push_back(of_threshold("less", left, make_literal(after)));
    if (!prefix.is_enough) terms.emplace_back();
    return conjunction(std::move(terms));
  }

  PrunerPtr of_membership(const Expression& call) const {
    const std::optional<Operand> operand = operand_of(call.arguments()[0]);
    const ValueSet& set = *call.set();
    if (!operand || set.size() > kLargestUsefulSet) return nullptr;
    if (set.type().physical() != operand->function->type().physical()) return nullptr;
    return std::make_unique<MembershipPruner>(*operand, set.members());
  }

  // NOT IN need not be the negation of IN where the left side is NULL.
  PrunerPtr of_exclusion(const Expression& call) const {
    return call.arguments()[0]->type().is_nullable() ? nullptr : negation(of_membership(call));
  }

  PrunerPtr of_null(const ExpressionPtr& value) const {
    std::optional<Operand> operand = operand_of(value);
    return operand && operand->function->is_column() ? std::make_unique<NullPruner>(std::move(*operand)) : nullptr;
  }

  const TableSchema& schema_;
  const Summary* only_;
};

}  // namespace

PrunerPtr make_pruner(const TableSchema& schema, const ExpressionPtr& condition, const Summary* only) {
  return PrunerMaker(schema, only).make(condition);
}

}  // namespace varve
