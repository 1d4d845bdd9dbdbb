#include "query/analyzer/from/table_functions.h"

#include <algorithm>
#include <utility>

#include "core/text/strings.h"
#include "core/vector/builder.h"
#include "expr/value_set.h"
#include "formats/inline_data.h"
#include "query/access/table_access.h"
#include "query/analyzer/names/scope.h"
#include "query/files/file_table.h"
#include "query/operators/numbers.h"
#include "query/operators/shapes/transform.h"
#include "query/table/chunk_table.h"
#include "query/table/constant_table.h"
#include "query/table/tables.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve {
namespace {

using analyzer::Scope;

constexpr Sequence kAllNumbers{.count = UINT64_MAX};

// The numbers from `least` to `greatest`.
struct Bounds {
  Int128 least = 0;
  Int128 greatest = UINT64_MAX;

  // `condition` is on the one column of a sequence.
  void narrow(const Expression& condition) {
    if (!condition.is_call() || condition.arguments().empty() || !condition.arguments()[0]->is_column()) return;
    if (condition.is_call("in") && condition.set()) return narrow_to_members(condition.set()->members());
    const Expression& other = *condition.arguments().back();
    if (!other.is_constant() || other.type() != TypeId::uint64) return;
    const auto value = other.value().as<Int128>();
    if (condition.is_call("less")) greatest = std::min(greatest, value - 1);
    if (condition.is_call("greater")) least = std::max(least, value + 1);
    if (condition.is_call("lessOrEquals") || condition.is_call("equals")) greatest = std::min(greatest, value);
    if (condition.is_call("greaterOrEquals") || condition.is_call("equals")) least = std::max(least, value);
  }

  void narrow_to_members(const Vector& members) {
    const std::span<const uint64_t> values = members.values<uint64_t>();
    greatest = values.empty() ? -1 : std::min<Int128>(greatest, *std::max_element(values.begin(), values.end()));
    if (!values.empty()) least = std::max<Int128>(least, *std::min_element(values.begin(), values.end()));
  }
};

// The part of `sequence` that can meet `filter`, so that a query on system.numbers with a range ends.
Sequence narrow(Sequence sequence, const ExpressionPtr& filter) {
  const bool wraps = sequence.count > 0 && (sequence.count - 1) > (UINT64_MAX - sequence.first) / sequence.step;
  if (!filter || wraps) return sequence;
  Bounds bounds{.least = sequence.first};
  for (const ExpressionPtr& condition : split_conjuncts(filter)) bounds.narrow(*condition);
  if (bounds.least > bounds.greatest) return {};

  const Int128 begin = (bounds.least - sequence.first + sequence.step - 1) / sequence.step;
  const Int128 end = std::min<Int128>(sequence.count, (bounds.greatest - sequence.first) / sequence.step + 1);
  return {static_cast<uint64_t>(sequence.first + begin * sequence.step),
          static_cast<uint64_t>(std::max<Int128>(end - begin, 0)), sequence.step};
}

// One column: the UInt64 values of a sequence, or as many UInt8 zeros.
class SequenceTable final : public Table {
 public:
  SequenceTable(Column column, Sequence sequence) : columns_{std::move(column)}, sequence_(sequence) {}

  DefinitionPtr definition(const QueryContext&) const override { return definition_; }

  std::optional<uint64_t> row_count(const QueryContext&) const override {
    return sequence_.count == kAllNumbers.count ? std::nullopt : std::optional(sequence_.count);
  }

  SourcePtr scan(const TableScan& request, const QueryContext& context) const override {
    if (!holds_zeros())
      return apply_scan(make_numbers(narrow(sequence_, request.filter), context.execution), columns_, request);
    const auto make_zeros = []() -> ChunkFunction {
      return
          [](const Chunk& numbers) { return Chunk{{Vector::constant(TypeId::uint8, 0U, numbers.rows)}, numbers.rows}; };
    };
    return apply_scan(make_transform(make_numbers(sequence_, context.execution), make_zeros), columns_, request);
  }

 private:
  bool holds_zeros() const { return columns_[0].type == TypeId::uint8; }

  const Columns columns_;
  const Sequence sequence_;
  const DefinitionPtr definition_ = define_fixed_table(holds_zeros() ? "SystemZeros" : "SystemNumbers", columns_);
};

TablePtr numbers_table(Sequence sequence) {
  return std::make_shared<SequenceTable>(Column{"number", TypeId::uint64}, sequence);
}
TablePtr zeros_table(Sequence sequence) {
  return std::make_shared<SequenceTable>(Column{"zero", TypeId::uint8}, sequence);
}

struct Call {
  const std::string& name;
  const QueryContext& context;
  Expressions arguments;  // Constants.

  void require_count(size_t least, size_t most) const {
    if (arguments.size() >= least && arguments.size() <= most) return;
    throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "The table function {} cannot take {} arguments.", name,
                arguments.size());
  }

  uint64_t number(size_t index) const {
    const Expression& argument = *arguments[index];
    const Value value = argument.type().is_number() ? cast_value(argument.value(), argument.type(),
                                                                 Type(TypeId::uint64).nullable(), CastMode::or_null)
                                                    : Value();
    if (!value.is_null()) return value.as<uint64_t>();
    throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT,
                "Argument {} of {} must be a whole number that is not negative, but it is {}.", index + 1, name,
                argument.to_string());
  }

  std::string text(size_t index) const {
    const Expression& argument = *arguments[index];
    if (argument.type().is_string() && !argument.value().is_null()) return argument.value().string();
    throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "Argument {} of {} must be a string, but it is {}.", index + 1,
                name, argument.to_string());
  }

  uint64_t step(size_t index) const {
    const uint64_t step = index < arguments.size() ? number(index) : 1;
    if (step == 0) throw Error(ErrorCode::BAD_ARGUMENTS, "The step of {} cannot be 0.", name);
    return step;
  }
};

// numbers(), numbers(length) and numbers(first, length[, step]).
TablePtr numbers(const Call& call) {
  call.require_count(0, 3);
  if (call.arguments.empty()) return numbers_table(kAllNumbers);
  if (call.arguments.size() == 1) return numbers_table({.count = call.number(0)});
  const uint64_t length = call.number(1);
  const uint64_t step = call.step(2);
  return numbers_table({call.number(0), length / step + (length % step != 0), step});
}

TablePtr zeros(const Call& call) {
  call.require_count(0, 1);
  return zeros_table(call.arguments.empty() ? kAllNumbers : Sequence{.count = call.number(0)});
}

// generate_series(first, last[, step]).
TablePtr generate_series(const Call& call) {
  call.require_count(2, 3);
  const uint64_t first = call.number(0);
  const uint64_t last = call.number(1);
  const uint64_t step = call.step(2);
  const uint64_t count = first > last ? 0 : std::min((last - first) / step, UINT64_MAX - 1) + 1;
  return std::make_shared<SequenceTable>(Column{"generate_series", TypeId::uint64}, Sequence{first, count, step});
}

// Nothing if `argument` is not a text such as 'id UInt8, name String'.
std::optional<Columns> as_structure(const Expression& argument) {
  if (argument.type() != TypeId::string) return std::nullopt;
  try {
    return parse_structure(argument.value().string());
  } catch (const Error& error) {
    if (error.code() == ErrorCode::NOT_IMPLEMENTED) throw;
    return std::nullopt;
  }
}

std::vector<Vector> split_row(const Expression& row, size_t width) {
  if (width == 1) return {row.constant()};
  if (row.type().id() == TypeId::tuple && row.type().fields().size() == width) return row.constant().fields();
  throw Error(ErrorCode::BAD_ARGUMENTS, "Each row of values() must be a tuple of {} values, but one is {}.", width,
              row.to_string());
}

Columns infer_structure(const Expressions& rows) {
  const Type& first = rows[0]->type();
  const size_t width = first.id() == TypeId::tuple ? first.fields().size() : 1;
  std::vector<std::vector<Type>> types(width);
  for (const ExpressionPtr& row : rows) {
    const std::vector<Vector> fields = split_row(*row, width);
    for (size_t i = 0; i < width; ++i) types[i].push_back(fields[i].type());
  }
  Columns columns;
  for (size_t i = 0; i < width; ++i) columns.push_back({fmt::format("c{}", i + 1), common_type(types[i])});
  return columns;
}

// values(['structure', ] row, ...).
TablePtr values(const Call& call) {
  call.require_count(1, SIZE_MAX);
  const std::optional<Columns> structure = call.arguments.size() > 1 ? as_structure(*call.arguments[0]) : std::nullopt;
  const Expressions rows(call.arguments.begin() + (structure ? 1 : 0), call.arguments.end());
  const Columns columns = structure ? *structure : infer_structure(rows);

  std::vector<VectorBuilder> builders;
  for (const Column& column : columns) builders.emplace_back(column.type, rows.size());
  for (const ExpressionPtr& row : rows) {
    const std::vector<Vector> fields = split_row(*row, columns.size());
    for (size_t i = 0; i < fields.size(); ++i)
      builders[i].append_row(cast(fields[i], columns[i].type, CastMode::checked), 0);
  }
  Chunk chunk{.rows = rows.size()};
  for (VectorBuilder& builder : builders) chunk.columns.push_back(builder.finish());
  return std::make_shared<ConstantTable>("Values", columns, std::vector{std::move(chunk)});
}

// format(name, ['structure', ] data).
TablePtr formatted_data(const Call& call) {
  call.require_count(2, 3);
  const Format& format = find_input_format(call.text(0));
  const std::string data = call.text(call.arguments.size() - 1);
  const QueryContext& context = call.context;
  const bool has_structure = call.arguments.size() == 3 && call.text(1) != "auto";
  const Columns columns = has_structure ? parse_structure(call.text(1)) : infer_columns(format, data, context.settings);
  MemoryInput input(data);
  ReadRequest request{input, columns, {}, context.settings, context.execution, context.functions};
  request.temporary_folder = temporary_folder(context);
  return std::make_shared<ConstantTable>("Values", columns, read_all(format, request));
}

// file() and s3().
TablePtr stored_files(const Call& call) {
  std::vector<std::string> arguments;
  while (arguments.size() < call.arguments.size()) arguments.push_back(call.text(arguments.size()));
  return open_file_table(FileCall::parse(call.name, arguments, FileAccess::Purpose::reading, call.context),
                         call.context);
}

// With `takes_names`, a name that stands for nothing is its own text, as CSV is in format(CSV, ...).
ExpressionPtr bind_argument(const ast::ExpressionPtr& argument, bool takes_names, Scope& scope) try {
  return scope.bind_constant(argument, "An argument of a table function", ErrorCode::BAD_ARGUMENTS);
} catch (const Error& error) {
  const auto* name = argument->as<ast::Identifier>();
  if (!takes_names || name == nullptr || error.code() != ErrorCode::UNKNOWN_IDENTIFIER) throw;
  return make_literal(name->full_name());
}

struct TableFunction {
  std::string_view name;
  TablePtr (*make)(const Call&);
};

constexpr TableFunction kTableFunctions[] = {
    {"numbers", numbers},
    {"numbers_mt", numbers},
    {"zeros", zeros},
    {"zeros_mt", zeros},
    {"generate_series", generate_series},
    {"generateSeries", generate_series},
    {"values", values},
    {"format", formatted_data},
    {"file", stored_files},
    {"s3", stored_files},
};

constexpr std::string_view kMissingTableFunctions[] = {
    "dictionary", "executable", "generateRandom", "input",        "loop", "mysql",
    "null",       "postgresql", "remote",         "remoteSecure", "url",
};

}  // namespace

void attach_generated_tables(Tables& tables) {
  const Column dummy{"dummy", TypeId::uint8};
  tables.attach_system_table("one",
                             std::make_shared<ConstantTable>("SystemOne", Columns{dummy},
                                                             std::vector{Chunk{{make_vector(dummy.type, {0U})}, 1}}));
  for (const char* name : {"numbers", "numbers_mt"}) tables.attach_system_table(name, numbers_table(kAllNumbers));
  for (const char* name : {"zeros", "zeros_mt"}) tables.attach_system_table(name, zeros_table(kAllNumbers));

  const Columns columns{{"name", TypeId::string}};
  std::vector<std::vector<Value>> names;
  for (const TableFunction& function : kTableFunctions) names.push_back({function.name});
  for (const auto& [name, make] : tables.engines().table_functions()) names.push_back({name});
  tables.attach_system_table(
      "table_functions", std::make_shared<ConstantTable>("SystemTableFunctions", columns, make_chunks(columns, names)));
}

TablePtr analyzer::call_table_function(const ast::Function& call, Scope& scope) {
  std::vector<std::string> names;
  for (const auto& [name, make] : kTableFunctions) {
    names.emplace_back(name);
    if (!equals_ignoring_case(name, call.name)) continue;
    require_table_function(scope.context(), name);
    Call bound{call.name, scope.context()};
    for (const ast::ExpressionPtr& argument : call.arguments) {
      const bool takes_names = make == stored_files || (make == formatted_data && argument != call.arguments.back());
      bound.arguments.push_back(bind_argument(argument, takes_names, scope));
    }
    return make(bound);
  }
  for (const auto& [name, make] : scope.context().tables.engines().table_functions()) {
    names.push_back(name);
    if (!equals_ignoring_case(name, call.name)) continue;
    require_table_function(scope.context(), name);
    return make(call, scope.context());
  }
  for (const std::string_view name : kMissingTableFunctions) {
    if (equals_ignoring_case(name, call.name)) refuse("The table function " + call.name);
  }
  throw Error(ErrorCode::UNKNOWN_FUNCTION, "There is no table function {}.{}", call.name,
              did_you_mean(call.name, names));
}

}  // namespace varve
