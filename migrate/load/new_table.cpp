#include "migrate/load/new_table.h"

#include <algorithm>

#include "core/text/strings.h"
#include "expr/cast.h"
#include "migrate/load/target.h"
#include "sql/printer.h"

namespace varve::load {
namespace {

Columns fields_of(const Type& tuple) {
  Columns fields;
  for (const std::string& name : tuple.field_names()) fields.push_back({name, tuple.fields()[fields.size()]});
  return fields;
}

Type tuple_of(const Columns& fields) {
  std::vector<Type> types;
  std::vector<std::string> names;
  for (const auto& [name, type] : fields) {
    types.push_back(type);
    names.push_back(name);
  }
  return Type::tuple(std::move(types), std::move(names));
}

// The fields of a struct come and go from file to file as columns do, so they are matched by name at every depth.
Type type_for_both(const Type& left, const Type& right) {
  const auto are_both = [&](TypeId id) { return left.id() == id && right.id() == id; };
  if (are_both(TypeId::array)) return Type::array(type_for_both(left.element(), right.element()));
  if (are_both(TypeId::map)) {
    const auto merged = [&](size_t i) {
      return type_for_both(left.element().fields()[i], right.element().fields()[i]);
    };
    return Type::map(merged(0), merged(1));
  }
  if (are_both(TypeId::tuple) && !left.field_names().empty() && !right.field_names().empty()) {
    return tuple_of(merge_columns(fields_of(left), fields_of(right)));
  }
  if (const std::optional<Type> common = find_common_type(std::array{left, right})) return *common;
  const Type widest = left.is_number() && right.is_number() ? TypeId::float64 : TypeId::string;
  return widest.nullable(left.is_nullable() || right.is_nullable());
}

// pandas gives a column of only NULLs no type, which no table can hold.
Type storable(const Type& type) {
  if (type.id() == TypeId::nothing) return Type(TypeId::string).nullable();
  if (type.id() == TypeId::array) return Type::array(storable(type.element()));
  if (type.id() == TypeId::map) return Type::map(type.element().fields()[0], storable(type.element().fields()[1]));
  if (type.id() != TypeId::tuple) return type;
  std::vector<Type> fields = type.fields();
  std::ranges::transform(fields, fields.begin(), storable);
  return Type::tuple(std::move(fields), type.field_names());
}

Column optional_column(const Column& column) {
  return {column.name, column.type.can_be_nullable() ? column.type.nullable() : column.type};
}

ast::CreateTable parse_definition(std::string_view option, const std::string& definition) try {
  return *parse_statement("CREATE TABLE t " + definition).as<ast::CreateTable>();
} catch (const Error& error) {
  throw UsageError(fmt::format("{}: {}", option, error.message()));
}

// Also takes "a, b" for "(a, b)".
ast::ExpressionPtr parse_key(std::string_view option, const std::string& text) {
  return parse_definition(option, fmt::format("(c UInt8) ORDER BY ({})", text)).engine.order_by;
}

void add_missing(const Columns& columns, ast::CreateTable& create) {
  const auto is_declared = [&](const Column& column) {
    return std::ranges::any_of(create.columns, [&](const ast::ColumnDefinition& declared) {
      return equals_ignoring_case(declared.name, column.name);
    });
  };
  for (const Column& column : columns) {
    if (!is_declared(column)) create.columns.push_back({.name = column.name, .type = type_to_ast(column.type)});
  }
}

ast::CreateTable infer_definition(const Source& source) {
  ast::CreateTable create{.comment = std::string(kInferredComment)};
  for (const Column& column : source.stored_columns()) {
    create.columns.push_back({.name = column.name, .type = type_to_ast(storable(column.type))});
  }
  if (create.columns.empty()) {
    throw Error(ErrorCode::CANNOT_EXTRACT_TABLE_STRUCTURE, "There are no rows to infer columns from. Give --schema.");
  }
  return create;
}

std::string default_order(const Columns& columns, const Columns& partition_columns) {
  for (const Column& column : columns) {
    if (column.type.is_temporal() && !find_column(partition_columns, column.name)) return backquote(column.name);
  }
  const std::optional<size_t> id = find_column(columns, "id");
  return id ? backquote(columns[*id].name) : "tuple()";
}

std::string default_partitioning(const Columns& columns, const Columns& partition_columns) {
  std::vector<std::string> names;
  for (const Column& key : partition_columns) {
    if (const std::optional<size_t> at = find_column(columns, key.name)) names.push_back(backquote(columns[*at].name));
  }
  return join(names, ", ");
}

void choose_keys(const TableWishes& wishes, const Columns& columns, const Columns& partition_columns,
                 ast::Engine& engine) {
  const std::string order = wishes.order_by.empty() ? default_order(columns, partition_columns) : wishes.order_by;
  const std::string partitioning =
      wishes.partition_by.empty() ? default_partitioning(columns, partition_columns) : wishes.partition_by;
  if (!engine.order_by) engine.order_by = parse_key("--order-by", order);
  if (!engine.partition_by && !partitioning.empty()) engine.partition_by = parse_key("--partition-by", partitioning);

  const bool has_keys = engine.partition_by || to_sql(*engine.order_by) != "tuple()";
  if (has_keys && std::ranges::any_of(columns, [](const Column& column) { return column.type.is_nullable(); })) {
    engine.settings.push_back({"allow_nullable_key", uint64_t{1}});
  }
}

}  // namespace

std::optional<size_t> find_column(const Columns& columns, std::string_view name) {
  auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end()) {
    found =
        std::ranges::find_if(columns, [&](const Column& column) { return equals_ignoring_case(column.name, name); });
  }
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

Columns merge_columns(const Columns& earlier, const Columns& later) {
  Columns merged;
  for (const Column& column : earlier) {
    const std::optional<size_t> same = find_column(later, column.name);
    merged.push_back(same ? Column{column.name, type_for_both(column.type, later[*same].type)}
                          : optional_column(column));
  }
  for (const Column& column : later) {
    if (!find_column(earlier, column.name)) merged.push_back(optional_column(column));
  }
  return merged;
}

ast::Statement design_table(const ast::TableName& name, const TableWishes& wishes, const Source& source) {
  ast::CreateTable create =
      wishes.schema.empty() ? infer_definition(source) : parse_definition("--schema", '(' + wishes.schema + ')');
  create.name = name;
  create.mode = ast::CreateTable::Mode::if_not_exists;
  const Columns partition_columns = source.partition_columns();
  add_missing(partition_columns, create);

  const std::string default_engine = wishes.cluster.empty() ? "MergeTree" : "ReplicatedMergeTree";
  const std::string& engine = wishes.engine.empty() ? default_engine : wishes.engine;
  create.engine = parse_definition("--engine", "(c UInt8) ENGINE = " + engine).engine;
  const Target target{.definition = create};
  if (!target.is_merge_tree()) throw UsageError("--engine must be of the MergeTree family");
  if (target.plain_engine() != "MergeTree" && wishes.order_by.empty() && !create.engine.order_by) {
    throw UsageError(fmt::format("{} combines rows with equal keys, so give --order-by", create.engine.name));
  }
  choose_keys(wishes, target.columns(), partition_columns, create.engine);
  return {.node = std::move(create), .cluster = wishes.cluster};
}

}  // namespace varve::load
