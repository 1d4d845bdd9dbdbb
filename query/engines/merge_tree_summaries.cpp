#include "query/engines/merge_tree_summaries.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/text/strings.h"
#include "expr/binder.h"
#include "expr/evaluator.h"
#include "query/engines/merge_tree_schema.h"
#include "query/table/definition/column_rules.h"
#include "sql/printer.h"
#include "storage/index/summary.h"
#include "storage/part/bounds.h"

namespace varve {
namespace {

using Kind = Summary::Kind;

constexpr double kDefaultFalseMatches = 0.025;
constexpr size_t kLargestSet = 1024;  // Reading more values for each granule would save little.
constexpr size_t kLongestNgram = 64;

// Binds expressions over the stored columns, through any ALIAS columns.
class StoredBinder {
 public:
  StoredBinder(const TableDefinition& definition, const Columns& stored) : columns_(stored), stored_(stored.size()) {
    for (const size_t position : order_by_dependency(definition.columns)) {
      const TableColumn& column = definition.columns[position];
      if (column.default_kind != ast::DefaultKind::alias) continue;
      aliases_.push_back(&column);
      columns_.push_back({column.name, column.type});
    }
  }

  // Every replica, at any time, must get the same values.
  ExpressionPtr bind(const ast::ExpressionPtr& written) {
    const ExpressionPtr bound = expand(bind_to_columns(written, columns_));
    if (bound->volatility() == Volatility::none) return bound;
    throw Error(ErrorCode::BAD_ARGUMENTS, "{} must be deterministic, without a function such as now() or rand().",
                to_sql(*written));
  }

  ExpressionPtr bind_varying(const ast::ExpressionPtr& written) {
    const ExpressionPtr bound = bind(written);
    if (!columns_used(bound).empty()) return bound;
    throw Error(ErrorCode::BAD_ARGUMENTS, "{} must depend on a column of the table.", to_sql(*written));
  }

 private:
  // An alias comes after those that it reads, so a long chain of them needs no recursion.
  ExpressionPtr expand(const ExpressionPtr& expression) {
    const std::vector<ColumnId> used = columns_used(expression);
    while (!used.empty() && stored_ + expansions_.size() <= used.back()) {
      expansions_.push_back(with_expansions(bind_default(*aliases_[expansions_.size()], columns_, {})));
    }
    return with_expansions(expression);
  }

  ExpressionPtr with_expansions(const ExpressionPtr& expression) const {
    return substitute(expression, [&](const ExpressionPtr& node) {
      const bool is_alias = node->is_column() && node->column_id() >= stored_ && node->column_id() < columns_.size();
      return is_alias ? expansions_.at(node->column_id() - stored_) : nullptr;
    });
  }

  Columns columns_;  // The stored ones, and then the aliases.
  const size_t stored_;
  std::vector<const TableColumn*> aliases_;
  Expressions expansions_;
};

void add_summary(TableSchema& schema, Summary summary, std::string_view context) {
  summary.signature = signature_of(summary, schema, context);
  schema.summaries.push_back(std::move(summary));
}

Summary bloom_filter(Kind kind, double false_matches = kDefaultFalseMatches, size_t size = 0) {
  constexpr double kMostProbes = 20;
  const double probes = std::clamp(std::ceil(-std::log2(false_matches)), 1.0, kMostProbes);
  return {.kind = kind, .size = size, .probes = static_cast<size_t>(probes)};
}

Summary ngram_filter(double length) {
  if (length >= 1 && length <= kLongestNgram) return bloom_filter(Kind::ngrams, kDefaultFalseMatches, length);
  throw Error(ErrorCode::BAD_ARGUMENTS, "An n-gram has from 1 to {} bytes, not {}.", kLongestNgram, length);
}

// The numbers in TYPE name(...).
std::vector<double> index_arguments(const ast::Expression& type, size_t least, size_t most, std::string_view usage,
                                    ErrorCode code = ErrorCode::BAD_ARGUMENTS) {
  const auto* call = type.as<ast::Function>();
  const ast::Expressions written = call ? call->arguments : ast::Expressions();
  std::vector<double> numbers;
  for (const ast::ExpressionPtr& argument : written) {
    const auto* literal = argument->as<ast::Literal>();
    if (literal && (literal->value.is<uint64_t>() || literal->value.is<double>())) {
      numbers.push_back(literal->value.as<double>());
    }
  }
  if (numbers.size() == written.size() && numbers.size() >= least && numbers.size() <= most) return numbers;
  throw Error(code, "Write TYPE {}, not {}.", usage, to_sql(type));
}

// A set that is allowed to be large also gets a filter, which still serves = and IN where the values are too many.
std::vector<Summary> summaries_of_set(const ast::Expression& type) {
  const double size = index_arguments(type, 1, 1, "set(max_rows)", ErrorCode::INCORRECT_QUERY)[0];
  if (size >= 1 && size <= kLargestSet) return {{.kind = Kind::set, .size = static_cast<size_t>(size)}};
  return {{.kind = Kind::set, .size = kLargestSet}, bloom_filter(Kind::values)};
}

// A text index is the filter that suits its tokenizer. Its other options change what queries find, or only tune it.
Summary summary_of_text(const ast::Expression& type) {
  constexpr size_t kDefaultNgram = 3;
  const auto* call = type.as<ast::Function>();
  const ast::Function* option = call && call->arguments.size() == 1 ? call->arguments[0]->as_call("equals") : nullptr;
  if (option && option->arguments.size() == 2 && to_sql(*option->arguments[0]) == "tokenizer") {
    const ast::Expression& tokenizer = *option->arguments[1];
    const auto is = [&](const std::string& name) {
      return to_sql(tokenizer) == name || to_sql(tokenizer) == quote_string(name);
    };
    if (is("splitByNonAlpha")) return bloom_filter(Kind::tokens);
    if (is("array")) return bloom_filter(Kind::values);
    if (is("ngrams")) return ngram_filter(kDefaultNgram);
    if (tokenizer.as_call("ngrams"))
      return ngram_filter(index_arguments(tokenizer, 1, 1, "text(tokenizer = ngrams(n))")[0]);
  }
  throw Error(ErrorCode::NOT_IMPLEMENTED,
              "TYPE {} is not implemented. A text index takes only a tokenizer: splitByNonAlpha, ngrams or array.",
              to_sql(type));
}

// Filters size themselves, so the bytes, hashes and seed that ClickHouse asks for are only checked.
std::vector<Summary> summaries_of_type(const ast::Expression& type, const std::string& name) {
  if (name == "set") return summaries_of_set(type);
  if (name == "text") return {summary_of_text(type)};
  if (name == "minmax") {
    index_arguments(type, 0, 0, "minmax");
    return {{.kind = Kind::bounds}};
  }
  if (name == "bloom_filter") {
    const std::vector<double> rate = index_arguments(type, 0, 1, "bloom_filter([false_positive_rate])");
    if (rate.empty()) return {bloom_filter(Kind::values)};
    if (rate[0] >= 0 && rate[0] <= 1) return {bloom_filter(Kind::values, rate[0])};
    throw Error(ErrorCode::BAD_ARGUMENTS, "The rate of false positives is from 0 to 1, not {}.", rate[0]);
  }
  if (name == "tokenbf_v1") {
    index_arguments(type, 3, 3, "tokenbf_v1(bytes, hashes, seed)");
    return {bloom_filter(Kind::tokens)};
  }
  if (name == "ngrambf_v1") return {ngram_filter(index_arguments(type, 4, 4, "ngrambf_v1(n, bytes, hashes, seed)")[0])};
  const bool is_known = name == "sparse_grams" || name == "vector_similarity" || name == "hypothesis";
  throw Error(is_known ? ErrorCode::NOT_IMPLEMENTED : ErrorCode::INCORRECT_QUERY,
              "The index type {} is {}. Use minmax, set, bloom_filter, tokenbf_v1 or ngrambf_v1.",
              backquote_if_needed(name), is_known ? "not implemented" : "unknown");
}

// Whether the summary would tell a scan anything new. Throws if its index is of no use for the type.
bool is_worth_storing(const Summary& summary, const std::string& index_type) {
  const Type& type = summary.expression->type();
  const Type& item = type.id() == TypeId::array ? type.element() : type;
  if (summary.kind == Kind::bounds) return has_bounds(type) && !summary.expression->is_column();
  if (summary.kind == Kind::set) return type.id() != TypeId::aggregate_function;
  if (summary.kind == Kind::values ? has_bounds(item) : item.is_string()) return true;
  if (index_type == "set") return false;
  throw Error(summary.kind == Kind::values ? ErrorCode::ILLEGAL_COLUMN : ErrorCode::BAD_ARGUMENTS,
              "TYPE {} cannot index a value of type {}.", index_type, type.name());
}

void bind_index(const ast::IndexDefinition& index, StoredBinder& binder, std::string_view zone, TableSchema& schema) {
  const auto* call = index.type->as<ast::Function>();
  const std::string type = to_lower(call ? call->name : to_sql(*index.type));
  for (Summary& summary : summaries_of_type(*index.type, type)) {
    summary.index = index.name;
    for (const ast::ExpressionPtr& element : key_elements(index.expression)) {
      summary.expression = binder.bind_varying(element);
      if (is_worth_storing(summary, type)) add_summary(schema, summary, zone);
    }
  }
}

// As in ClickHouse, the start of 1970 stands for no time at all.
ExpressionPtr bind_deadline(const ast::TtlRule& rule, StoredBinder& binder, const std::string& zone) {
  const ExpressionPtr time = binder.bind_varying(rule.deadline);
  if (!time->type().is_temporal() || time->type().is_nullable()) {
    throw Error(ErrorCode::BAD_TTL_EXPRESSION, "{} must be a date or a time, not {}.", to_sql(*rule.deadline),
                time->type().name());
  }
  const ExpressionPtr instant = make_call("toDateTime64", {time, make_literal(0U), make_literal(zone)});
  const ExpressionPtr seconds = make_cast(instant, TypeId::int64);
  Expressions conditions = {make_call("notEquals", {seconds, make_literal(0U)})};
  if (rule.where) {
    conditions.push_back(binder.bind(rule.where));
    require_condition(*conditions.back());
  }
  const ExpressionPtr never = make_constant(TypeId::int64, kNever);
  return make_cast(make_call("if", {make_conjunction(std::move(conditions)), seconds, never}), TypeId::int64);
}

void check_row_rules(const std::vector<ast::TtlRule>& rules) {
  using Action = ast::TtlRule::Action;
  static const std::map<Action, std::string_view> kOtherActions = {{Action::group_by, "GROUP BY"},
                                                                   {Action::recompress, "RECOMPRESS"},
                                                                   {Action::to_disk, "TO DISK"},
                                                                   {Action::to_volume, "TO VOLUME"}};
  for (const ast::TtlRule& rule : rules) {
    if (rule.action == Action::remove) continue;
    throw Error(ErrorCode::NOT_IMPLEMENTED, "TTL ... {} is not implemented. TTL ... DELETE is.",
                kOtherActions.at(rule.action));
  }
  if (std::ranges::count(rules, nullptr, &ast::TtlRule::where) > 1) {
    throw Error(ErrorCode::BAD_TTL_EXPRESSION, "Only one TTL rule may lack a WHERE. Join their times with least().");
  }
}

// The position of a column whose values may be reset.
size_t resettable_column(const TableColumn& column, const TableSchema& schema) {
  const size_t position = std::ranges::find(schema.columns, column.id, &StoredColumn::id) - schema.columns.begin();
  Expressions keys = schema.key_expressions();
  keys.insert(keys.end(), schema.partition_key.begin(), schema.partition_key.end());
  const bool is_in_key = std::ranges::count(columns_used(keys), position) > 0;
  if (column.is_stored() && !is_in_key && schema.combining.sign != position) return position;
  throw Error(ErrorCode::ILLEGAL_COLUMN, "Only a stored column that is not in a key, and is no sign, can expire.");
}

template <typename Action>
void at_place(const std::string& place, const Action& action) {
  try {
    action();
  } catch (Error& error) {
    error.add_place(place);
    throw;
  }
}

}  // namespace

void bind_indexes(const TableDefinition& definition, const Columns& stored, TableSchema& schema) {
  StoredBinder binder(definition, stored);
  std::set<std::string_view> names;
  for (const ast::IndexDefinition& index : definition.indexes) {
    const std::string name = backquote_if_needed(index.name);
    if (!names.insert(index.name).second)
      throw Error(ErrorCode::ILLEGAL_INDEX, "There are two indexes named {}.", name);
    at_place("Index " + name, [&] { bind_index(index, binder, definition.time_zone, schema); });
  }
}

void bind_ttl(const TableDefinition& definition, const Columns& stored, TableSchema& schema) {
  StoredBinder binder(definition, stored);
  const auto add_rule = [&](const ast::TtlRule& written, TtlRule rule, std::string_view purpose) {
    rule.deadline = schema.summaries.size();
    add_summary(schema, {.expression = bind_deadline(written, binder, definition.time_zone)},
                fmt::format("{} {}", definition.time_zone, purpose));
    schema.ttl_rules.push_back(std::move(rule));
  };

  check_row_rules(definition.engine.ttl);
  for (const ast::TtlRule& rule : definition.engine.ttl) at_place("TTL", [&] { add_rule(rule, {}, "row"); });
  for (const TableColumn& column : definition.columns) {
    if (!column.ttl) continue;
    at_place("TTL of column " + backquote_if_needed(column.name), [&] {
      const size_t position = resettable_column(column, schema);
      const ExpressionPtr replacement = column.default_value ? make_cast(binder.bind(column.default_value), column.type)
                                                             : make_constant(column.type, column.type.default_value());
      add_rule({.deadline = column.ttl}, {.column = position, .replacement = replacement}, std::to_string(column.id));
    });
  }
}

}  // namespace varve
