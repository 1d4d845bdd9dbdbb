#include "expr/evaluator.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "expr/evaluation/apply.h"
#include "expr/evaluation/dictionary_cache.h"
#include "expr/evaluation/lambda.h"
#include "expr/evaluation/masks.h"
#include "expr/function.h"
#include "expr/functions/typing.h"

namespace varve {
namespace {

// How a call decides which rows need its later arguments.
enum class Guard : uint8_t { none, all_true, all_false, branches };

bool is_worth_skipping(const ExpressionPtr& argument) { return argument->can_throw() || argument->is_costly(); }

Guard guard_of(const Expression& call) {
  const Expressions& arguments = call.arguments();
  if (arguments.empty() || std::none_of(arguments.begin() + 1, arguments.end(), is_worth_skipping)) return Guard::none;
  if (call.is_call("and")) return Guard::all_true;
  if (call.is_call("or")) return Guard::all_false;
  return call.is_call("if") || call.is_call("multiIf") ? Guard::branches : Guard::none;
}

// The position of the only argument that is not a constant expression, if it can be looked up in a cache.
std::optional<size_t> sole_input(const Expression& call) {
  const Expressions& arguments = call.arguments();
  const auto varies = [](const ExpressionPtr& argument) { return !argument->is_constant(); };
  if (call.function().volatility == Volatility::row || std::count_if(arguments.begin(), arguments.end(), varies) != 1) {
    return std::nullopt;
  }
  return std::find_if(arguments.begin(), arguments.end(), varies) - arguments.begin();
}

}  // namespace

// The expressions as a graph with one node for each distinct subtree. A node is computed when it is first asked for.
class Evaluator::Program {
 public:
  Program(const Expressions& expressions, std::span<const ColumnId> layout) {
    for (size_t position = 0; position < layout.size(); ++position) positions_.emplace(layout[position], position);
    for (const ExpressionPtr& expression : expressions) outputs_.push_back(&node_for(expression));
  }

  Chunk evaluate(const Chunk& input) {
    input_ = &input;
    forget_results();  // Some are left if the last chunk threw.
    Chunk output{.rows = input.rows};
    output.columns.reserve(outputs_.size());
    for (Node* node : outputs_) output.columns.push_back(result_of(*node));
    forget_results();
    return output;
  }

 private:
  // Computes a node for some of the rows, from the columns that it uses.
  struct Subset {
    std::vector<ColumnId> ids;
    Evaluator evaluator;
  };

  struct Node {
    ExpressionPtr expression;
    std::vector<Node*> arguments;  // Without a lambda.
    size_t position = 0;           // Of a column.
    Vector constant;               // Kept between chunks of the same size.
    std::optional<Vector> result;  // Of a call, for the present chunk.
    Guard guard = Guard::none;
    std::optional<size_t> sole_input;
    std::unique_ptr<DictionaryCache> cache;
    std::unique_ptr<LambdaEvaluator> lambda;
    std::unique_ptr<Subset> subset;
  };

  Node& node_for(const ExpressionPtr& expression) {
    const auto [slot, is_new] = nodes_.try_emplace(expression);
    Node& node = slot->second;
    if (!is_new) return node;
    node.expression = expression;
    if (expression->is_column()) node.position = position_of(expression->column_id());
    if (!expression->is_call()) return node;
    for (const ExpressionPtr& argument : expression->arguments()) {
      if (argument->is_lambda()) {
        node.lambda = std::make_unique<LambdaEvaluator>(*expression);
      } else {
        node.arguments.push_back(&node_for(argument));
      }
    }
    node.guard = guard_of(*expression);
    if (!node.lambda) node.sole_input = sole_input(*expression);
    return node;
  }

  size_t position_of(ColumnId id) const {
    const auto found = positions_.find(id);
    VARVE_ASSERT(found != positions_.end());
    return found->second;
  }

  std::vector<Vector> input_columns(const std::vector<ColumnId>& ids) const {
    std::vector<Vector> columns;
    columns.reserve(ids.size());
    for (const ColumnId id : ids) columns.push_back(input_->columns[position_of(id)]);
    return columns;
  }

  void forget_results() {
    for (Node* node : computed_) node->result.reset();
    computed_.clear();
  }

  const Vector& result_of(Node& node) {
    const Expression& expression = *node.expression;
    if (expression.is_column()) return input_->columns[node.position];
    if (expression.is_constant()) {
      if (!node.constant.is_constant()) node.constant = Vector::constant(expression.constant(), 0, input_->rows);
      if (node.constant.size() != input_->rows) node.constant = Vector::constant(node.constant, 0, input_->rows);
      return node.constant;
    }
    if (!node.result) {
      node.result = compute(node, node.guard == Guard::none ? all_arguments(node) : guarded_arguments(node));
      computed_.push_back(&node);
    }
    return *node.result;
  }

  Vector compute(Node& node, std::vector<Vector> arguments) {
    if (node.lambda) {
      arguments.insert(arguments.begin(), node.lambda->apply(arguments, input_columns(node.lambda->captured_ids())));
    }
    if (node.sole_input && arguments[*node.sole_input].is_dictionary() && input_->rows > 0) {
      if (!node.cache) node.cache = std::make_unique<DictionaryCache>();
      if (auto cached = node.cache->apply(*node.expression, arguments, *node.sole_input)) return std::move(*cached);
    }
    return apply_function(*node.expression, std::move(arguments), input_->rows);
  }

  std::vector<Vector> all_arguments(Node& node) {
    std::vector<Vector> arguments;
    arguments.reserve(node.arguments.size());
    for (Node* argument : node.arguments) arguments.push_back(result_of(*argument));
    return arguments;
  }

  // Rows that an earlier argument has decided get meaningless values in the later ones.
  std::vector<Vector> guarded_arguments(Node& node) {
    const size_t rows = input_->rows;
    const size_t count = node.arguments.size();
    const Buffer undecided = filled_mask(true, rows);
    std::vector<Vector> arguments;
    while (arguments.size() < count) {
      arguments.push_back(result_where(*node.arguments[arguments.size()], undecided));
      if (arguments.size() == count) break;
      if (node.guard == Guard::all_true) {
        mask_and(undecided, truth_mask(arguments.back(), /*null_is_true=*/true), rows);
        continue;
      }
      const Buffer taken = truth_mask(arguments.back());
      mask_and(taken, undecided, rows);
      mask_and_not(undecided, taken, rows);
      if (node.guard == Guard::branches) arguments.push_back(result_where(*node.arguments[arguments.size()], taken));
    }
    return arguments;
  }

  Vector result_where(Node& node, const Buffer& wanted) {
    const ExpressionPtr& expression = node.expression;
    const size_t size = input_->rows;
    if (node.result || !is_worth_skipping(expression)) return result_of(node);
    const std::vector<uint32_t> rows = rows_where(wanted, true, size);
    if (rows.empty()) return Vector::constant(expression->type(), expression->type().default_value(), size);
    const bool saves_little = rows.size() > size - size / 4;
    if (rows.size() == size || (saves_little && !expression->can_throw())) return result_of(node);

    if (!node.subset) {
      const std::vector<ColumnId> ids = columns_used(expression);
      node.subset = std::make_unique<Subset>(Subset{ids, Evaluator({expression}, ids)});
    }
    const Chunk input{.columns = input_columns(node.subset->ids), .rows = size};
    return spread(node.subset->evaluator.evaluate(input.take(rows)).columns[0], rows, size);
  }

  std::unordered_map<ColumnId, size_t> positions_;
  std::unordered_map<ExpressionPtr, Node, SameExpression, SameExpression> nodes_;
  std::vector<Node*> outputs_;
  std::vector<Node*> computed_;
  const Chunk* input_ = nullptr;
};

Evaluator::Evaluator(const Expressions& expressions, std::span<const ColumnId> layout)
    : program_(std::make_unique<Program>(expressions, layout)) {}
Evaluator::Evaluator(Evaluator&& other) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&& other) noexcept = default;
Evaluator::~Evaluator() = default;

Chunk Evaluator::evaluate(const Chunk& input) { return program_->evaluate(input); }

RowFilter::RowFilter(const ExpressionPtr& condition, std::span<const ColumnId> layout)
    : evaluator_({condition}, layout) {
  require_condition(*condition);
}

Rows RowFilter::select(const Chunk& input) {
  if (selected_.size() < input.rows) selected_.resize(input.rows);
  return {selected_.data(), select_true_rows(evaluator_.evaluate(input).columns[0], selected_.data())};
}

void require_condition(const Expression& condition) {
  if (is_plain_number(condition.type()) || condition.type().id() == TypeId::nothing) return;
  throw Error(ErrorCode::ILLEGAL_TYPE_OF_COLUMN_FOR_FILTER,
              "The condition {} must be a number, but it is {}. Compare it with something.", condition.to_string(),
              condition.type().name());
}

}  // namespace varve
