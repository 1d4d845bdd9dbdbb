#include "query/engines/merge_tree_schema.h"

#include <algorithm>

#include "core/text/strings.h"
#include "core/time/time_zone.h"
#include "expr/binder.h"
#include "query/engines/merge_tree_options.h"
#include "query/engines/merge_tree_summaries.h"
#include "sql/printer.h"

namespace varve {
namespace {

using Kind = CombiningPolicy::Kind;

constexpr MergeTreeKind kKinds[] = {
    {"MergeTree", "Keeps rows sorted in parts, which are merged in the background.", Kind::keep_all},
    {"ReplacingMergeTree", "Of rows with equal keys, merges keep the last or the highest version.", Kind::replacing},
    {"SummingMergeTree", "Merges add up the numbers of rows with equal keys.", Kind::summing},
    {"AggregatingMergeTree", "Merges combine the aggregate states of rows with equal keys.", Kind::aggregating},
    {"CollapsingMergeTree", "Merges cancel rows of sign 1 against later rows of sign -1.", Kind::collapsing},
    {"VersionedCollapsingMergeTree", "Merges cancel rows of opposite signs and equal versions, in any order.",
     Kind::versioned_collapsing},
};

// A server whose zone has changed since CREATE, or differs from its peer's, must still make the same keys.
Type in_zone(const Type& type, const std::string& zone) {
  const bool is_instant = type.id() == TypeId::datetime || type.id() == TypeId::datetime64;
  if (!is_instant || !type.zone_name().empty() || zone == TimeZone::server().name()) return type;
  const Type zoned = type.id() == TypeId::datetime ? Type::datetime(zone) : Type::datetime64(type.scale(), zone);
  return zoned.nullable(type.is_nullable()).low_cardinality(type.is_low_cardinality());
}

class SchemaBinder {
 public:
  SchemaBinder(const TableDefinition& definition, TableId id)
      : definition_(definition), engine_(definition.engine), settings_(bind_merge_tree_settings(engine_.settings)) {
    schema_.table_id = id.text();
    schema_.merging = settings_.merging;
    for (const Column& column : definition.stored_columns()) {
      columns_.push_back({column.name, in_zone(column.type, definition.time_zone)});
    }
  }

  TableSchema bind() && {
    bind_columns();
    bind_partition_key();
    bind_sorting_key();
    bind_engine();
    bind_indexes(definition_, columns_, schema_);
    bind_ttl(definition_, columns_, schema_);
    return std::move(schema_);
  }

 private:
  void bind_columns() {
    for (const TableColumn& column : definition_.columns) {
      if (!column.is_stored()) continue;
      StoredColumn stored{.id = column.id, .name = column.name, .type = column.type};
      stored.absent_value = column.absent_value;
      if (column.absent_expression) {
        stored.absent_expression = make_cast(bind_to_columns(column.absent_expression, columns_), column.type);
      }
      stored.codec = bind_codec(column.codecs, settings_.default_codec);
      schema_.columns.push_back(std::move(stored));
    }
  }

  Expressions bind_key(const ast::ExpressionPtr& key, std::string_view clause) const {
    Expressions elements;
    try {
      for (const ast::ExpressionPtr& element : key_elements(key)) {
        elements.push_back(bind_to_columns(element, columns_));
        check_key_element(*elements.back(), to_sql(*element));
      }
    } catch (Error& error) {
      error.add_place(clause);
      throw;
    }
    return elements;
  }

  void check_key_element(const Expression& element, const std::string& text) const {
    if (element.volatility() != Volatility::none) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "A key must be deterministic, and {} is not.", text);
    }
    if (element.is_constant()) {
      throw Error(ErrorCode::ILLEGAL_COLUMN, "A key cannot hold the constant {}. For no key, write tuple().", text);
    }
    if (element.type().id() == TypeId::aggregate_function) {
      throw Error(ErrorCode::DATA_TYPE_CANNOT_BE_USED_IN_KEY, "A key cannot hold the aggregate state {}.", text);
    }
    if (element.type().is_nullable() && !settings_.allow_nullable_key) {
      throw Error(ErrorCode::ILLEGAL_COLUMN, "{} is Nullable. To allow that, add SETTINGS allow_nullable_key = 1.",
                  text);
    }
  }

  void bind_partition_key() {
    schema_.partition_key = bind_key(engine_.partition_by, "PARTITION BY");
    for (const ExpressionPtr& element : schema_.partition_key) {
      if (!element->type().is_float() || settings_.allow_floating_point_partition_key) continue;
      throw Error(ErrorCode::BAD_ARGUMENTS, "PARTITION BY: {} is a floating-point number. Convert it to an integer.",
                  element->to_string());
    }
  }

  // Every element of the sorting key is indexed, so PRIMARY KEY and SAMPLE BY only have to agree with it.
  void bind_sorting_key() {
    const Expressions sorting = bind_key(engine_.order_by, "ORDER BY");
    for (const ExpressionPtr& element : sorting) schema_.sorting_key.push_back({element});

    const Expressions primary = engine_.primary_key ? bind_key(engine_.primary_key, "PRIMARY KEY") : sorting;
    if (primary.size() > sorting.size() ||
        !std::equal(primary.begin(), primary.end(), sorting.begin(), SameExpression())) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "PRIMARY KEY {} must be a prefix of ORDER BY {}.",
                  to_sql(*engine_.primary_key), to_sql(*engine_.order_by));
    }
    if (!engine_.sample_by) return;
    const ExpressionPtr sample = bind_to_columns(engine_.sample_by, columns_);
    const bool is_in_key = std::ranges::any_of(primary, [&](const ExpressionPtr& key) { return *key == *sample; });
    if (!is_in_key || !sample->type().is_unsigned()) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "SAMPLE BY {} must be an unsigned integer in the primary key.",
                  to_sql(*engine_.sample_by));
    }
  }

  void bind_engine() {
    constexpr std::string_view kReplicated = "Replicated";
    std::string_view name = engine_.name;
    std::span<const ast::ExpressionPtr> arguments = engine_.arguments;
    if (name.starts_with(kReplicated)) {
      name.remove_prefix(kReplicated.size());
      while (!arguments.empty() && arguments.front()->as<ast::Literal>()) arguments = arguments.subspan(1);
    }
    const auto* kind = std::ranges::find(kKinds, name, &MergeTreeKind::name);
    if (kind != std::end(kKinds)) schema_.combining.kind = kind->combining;
    if (schema_.combining.kind != Kind::keep_all && !engine_.order_by) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "{} combines rows with equal keys, so it needs ORDER BY.", engine_.name);
    }
    bind_arguments(arguments);
  }

  void bind_arguments(std::span<const ast::ExpressionPtr> arguments) {
    CombiningPolicy& policy = schema_.combining;
    const auto expect = [&](size_t least, size_t most, std::string_view usage) {
      if (arguments.size() >= least && arguments.size() <= most) return;
      throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "The engine {} takes {}.", engine_.name, usage);
    };
    switch (policy.kind) {
      case Kind::keep_all:
      case Kind::aggregating: return expect(0, 0, "no columns as arguments. Put keys in PARTITION BY and ORDER BY");
      case Kind::replacing:
        expect(0, 2, "at most a version column and an is_deleted column");
        if (!arguments.empty()) policy.version = version_column(arguments[0]);
        if (arguments.size() == 2) policy.is_deleted = typed_column(arguments[1], "is_deleted", TypeId::uint8);
        return;
      case Kind::summing:
        expect(0, 1, "at most one column, or one tuple of columns, to add up");
        if (!arguments.empty()) policy.summed = summed_columns(arguments[0]);
        return;
      case Kind::collapsing:
        expect(1, 1, "a sign column");
        policy.sign = typed_column(arguments[0], "sign", TypeId::int8);
        return;
      case Kind::versioned_collapsing:
        expect(2, 2, "a sign column and a version column");
        policy.sign = typed_column(arguments[0], "sign", TypeId::int8);
        policy.version = version_column(arguments[1]);
        end_sorting_key_with(*policy.version);
        return;
    }
  }

  size_t stored_position(const ast::ExpressionPtr& argument) const {
    const auto* identifier = argument->as<ast::Identifier>();
    if (!identifier || !definition_.column(identifier->full_name()).is_stored()) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "The argument {} of {} must name a stored column.", to_sql(*argument),
                  engine_.name);
    }
    return std::ranges::find(columns_, identifier->full_name(), &Column::name) - columns_.begin();
  }

  [[noreturn]] void fail_type(size_t position, std::string_view role, std::string_view wanted) const {
    throw Error(ErrorCode::BAD_TYPE_OF_FIELD, "The {} column {} of {} must be {}, not {}.", role,
                backquote_if_needed(columns_[position].name), engine_.name, wanted, columns_[position].type.name());
  }

  size_t typed_column(const ast::ExpressionPtr& argument, std::string_view role, const Type& wanted) const {
    const size_t position = stored_position(argument);
    const Type& type = columns_[position].type;
    const bool is_bool_for_uint8 = type == TypeId::boolean && wanted == TypeId::uint8;
    if (type != wanted && !is_bool_for_uint8) fail_type(position, role, wanted.name());
    return position;
  }

  size_t version_column(const ast::ExpressionPtr& argument) const {
    const size_t position = stored_position(argument);
    const Type& type = columns_[position].type;
    if (type.is_nullable() || !(type.is_integer() || type.is_temporal())) {
      fail_type(position, "version", "an integer, a date or a time");
    }
    return position;
  }

  std::vector<size_t> summed_columns(const ast::ExpressionPtr& list) const {
    Expressions keys = schema_.partition_key;
    for (const KeyElement& element : schema_.sorting_key) keys.push_back(element.expression);
    const std::vector<ColumnId> in_keys = columns_used(keys);
    std::vector<size_t> summed;
    for (const ast::ExpressionPtr& argument : key_elements(list)) {
      const size_t position = stored_position(argument);
      if (!columns_[position].type.is_number()) fail_type(position, "summed", "a number");
      if (std::ranges::count(in_keys, position) > 0) {
        throw Error(ErrorCode::BAD_ARGUMENTS, "Column {} cannot be both summed and in a key.", to_sql(*argument));
      }
      if (std::ranges::count(summed, position) == 0) summed.push_back(position);
    }
    return summed;
  }

  void end_sorting_key_with(size_t position) {
    const ExpressionPtr column = make_column(position, columns_[position].type, columns_[position].name);
    if (schema_.sorting_key.empty() || *schema_.sorting_key.back().expression != *column) {
      schema_.sorting_key.push_back({column});
    }
  }

  const TableDefinition& definition_;
  const ast::Engine& engine_;
  const MergeTreeSettings settings_;
  Columns columns_;  // The stored ones, as the keys see them.
  TableSchema schema_;
};

}  // namespace

std::span<const MergeTreeKind> merge_tree_kinds() { return kKinds; }

ast::Expressions key_elements(const ast::ExpressionPtr& key) {
  if (!key) return {};
  const ast::Function* tuple = key->as_call("tuple");
  return tuple ? tuple->arguments : ast::Expressions{key};
}

TableSchemaPtr bind_merge_tree(const TableDefinition& definition, TableId id) {
  return std::make_shared<TableSchema>(SchemaBinder(definition, id).bind());
}

}  // namespace varve
