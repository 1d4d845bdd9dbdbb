#include "shards/read/wire/expression_codec.h"

#include <algorithm>

#include "core/vector/binary.h"
#include "expr/recipe.h"
#include "expr/value_set.h"
#include "query/operators/spill/chunk_image.h"
#include "query/plan/columns.h"

namespace varve::shards {
namespace {

enum class Tag : uint8_t { none, known, column, constant, lambda, cast, membership, call };
enum class ValueTag : uint8_t { null, uint64, int64, uint128, int128, float64, string, list };

[[noreturn]] void fail_damaged() {
  throw Error(ErrorCode::INCORRECT_DATA,
              "Cannot make sense of another node's query. Run the same release on all nodes.");
}

// Bounds the recursion of the readers, beyond the depth of any expression that can be made.
class Level {
 public:
  Level() {
    require_sound(depth < kMaxDepth);
    ++depth;
  }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() { --depth; }

 private:
  static constexpr size_t kMaxDepth = 4000;
  static inline thread_local size_t depth = 0;
};

void write_types(const std::vector<Type>& types, ByteWriter& out) {
  out.varint(types.size());
  for (const Type& type : types) write_type(type, out);
}

std::vector<Type> read_types(ByteReader& in) {
  std::vector<Type> types(in.count());
  for (Type& type : types) type = read_type(in);
  return types;
}

void write_parameters(const Type& type, ByteWriter& out) {
  switch (type.id()) {
    case TypeId::decimal: out.varint(type.scale()); return out.varint(type.precision());
    case TypeId::fixed_string: return out.varint(type.fixed_length());
    case TypeId::datetime: return out.string(type.zone_name());
    case TypeId::datetime64: out.varint(type.scale()); return out.string(type.zone_name());
    case TypeId::interval: return out.fixed(type.interval_unit());
    case TypeId::enum8:
    case TypeId::enum16:
      out.varint(type.enum_members().size());
      for (const auto& [name, value] : type.enum_members()) {
        out.string(name);
        out.fixed(value);
      }
      return;
    case TypeId::array:
    case TypeId::map: return write_type(type.element(), out);
    case TypeId::tuple:
      write_types(type.fields(), out);
      return write_values({type.field_names().begin(), type.field_names().end()}, out);
    case TypeId::aggregate_function:
      write_types(type.fields(), out);
      return write_values(type.function_parameters(), out);
    default: return;
  }
}

Type read_with_parameters(TypeId id, const std::string& function, ByteReader& in) {
  switch (id) {
    case TypeId::decimal: {
      const unsigned scale = in.varint();
      return Type::decimal(in.varint(), scale);
    }
    case TypeId::fixed_string: return Type::fixed_string(in.varint());
    case TypeId::datetime: return Type::datetime(in.string());
    case TypeId::datetime64: {
      const unsigned scale = in.varint();
      return Type::datetime64(scale, in.string());
    }
    case TypeId::interval: return Type::interval(read_enum(in, IntervalUnit::year));
    case TypeId::enum8:
    case TypeId::enum16: {
      std::vector<EnumMember> members(in.count());
      for (EnumMember& member : members) member = {std::string(in.string()), in.fixed<int16_t>()};
      return Type::enumeration(id, std::move(members));
    }
    case TypeId::array: return Type::array(read_type(in));
    case TypeId::map: {
      const Type entry = read_type(in);
      require_sound(entry.id() == TypeId::tuple && entry.fields().size() == 2);
      return Type::map(entry.fields()[0], entry.fields()[1]);
    }
    case TypeId::tuple: {
      std::vector<Type> fields = read_types(in);
      std::vector<std::string> names;
      for (const Value& name : read_values(in)) {
        require_sound(name.is<std::string>());
        names.push_back(name.string());
      }
      require_sound(names.empty() || names.size() == fields.size());
      return Type::tuple(std::move(fields), std::move(names));
    }
    case TypeId::aggregate_function: {
      std::vector<Type> arguments = read_types(in);
      return Type::aggregate_function(function, read_values(in), std::move(arguments));
    }
    default: return id;
  }
}

template <typename Number>
bool write_if(const Value& value, ValueTag tag, ByteWriter& out) {
  if (!value.is<Number>()) return false;
  out.fixed(tag);
  out.fixed(value.as<Number>());
  return true;
}

void write_value(const Value& value, ByteWriter& out) {
  if (write_if<uint64_t>(value, ValueTag::uint64, out) || write_if<int64_t>(value, ValueTag::int64, out) ||
      write_if<UInt128>(value, ValueTag::uint128, out) || write_if<Int128>(value, ValueTag::int128, out) ||
      write_if<double>(value, ValueTag::float64, out))
    return;
  if (value.is_null()) return out.fixed(ValueTag::null);
  out.fixed(value.is<std::string>() ? ValueTag::string : ValueTag::list);
  value.is<std::string>() ? out.string(value.string()) : write_values(value.list(), out);
}

Value read_value(ByteReader& in) {
  const Level level;
  switch (in.fixed<ValueTag>()) {
    case ValueTag::null: return {};
    case ValueTag::uint64: return in.fixed<uint64_t>();
    case ValueTag::int64: return in.fixed<int64_t>();
    case ValueTag::uint128: return in.fixed<UInt128>();
    case ValueTag::int128: return in.fixed<Int128>();
    case ValueTag::float64: return in.fixed<double>();
    case ValueTag::string: return in.string();
    case ValueTag::list: return read_values(in);
  }
  fail_damaged();
}

bool holds_times(const Type& type) {
  if (type.physical() == Physical::array) return holds_times(type.element());
  return type.is_temporal() || (type.id() == TypeId::tuple && std::ranges::any_of(type.fields(), holds_times));
}

bool lie_alike(const Type& left, const Type& right) {
  if (left.physical() != right.physical()) return false;
  if (left.physical() == Physical::array) return lie_alike(left.element(), right.element());
  return left.physical() != Physical::tuple || std::ranges::equal(left.fields(), right.fields(), lie_alike);
}

CastMode mode_of(const Expression& cast) {
  if (cast.is_call("CAST")) return CastMode::wrap;
  if (cast.is_call("checkedCast")) return CastMode::checked;
  VARVE_ASSERT(cast.is_call("accurateCastOrNull"));
  return CastMode::or_null;
}

}  // namespace

void require_sound(bool is_sound) {
  if (!is_sound) fail_damaged();
}

void write_type(const Type& type, ByteWriter& out) {
  out.fixed(type.id());
  out.fixed<uint8_t>(type.is_nullable());
  out.fixed<uint8_t>(type.is_low_cardinality());
  out.string(type.function_name());
  write_parameters(type, out);
}

Type read_type(ByteReader& in) {
  const Level level;
  const TypeId id = read_enum(in, TypeId::aggregate_function);
  const bool is_nullable = in.fixed<uint8_t>() != 0;
  const bool is_low_cardinality = in.fixed<uint8_t>() != 0;
  const std::string function(in.string());
  const Type type = read_with_parameters(id, function, in).nullable(is_nullable).low_cardinality(is_low_cardinality);
  return function.empty() || id == TypeId::aggregate_function ? type : Type::simple_aggregate_function(function, type);
}

void write_values(const std::vector<Value>& values, ByteWriter& out) {
  out.varint(values.size());
  for (const Value& value : values) write_value(value, out);
}

std::vector<Value> read_values(ByteReader& in) {
  std::vector<Value> values(in.count());
  for (Value& value : values) value = read_value(in);
  return values;
}

void write_chunks(std::span<const Chunk> chunks, ByteWriter& out) {
  std::string images;
  for (const Chunk& chunk : chunks) append_chunk_image(chunk, images);
  out.string(images);
}

std::vector<Chunk> read_chunks(ByteReader& in, std::span<const Type> types) {
  return ChunkImageReader(Buffer::copy_of(in.string())).rest(types);
}

void ExpressionWriter::write(const ExpressionPtr& expression) {
  if (!expression) return out_.fixed(Tag::none);
  if (const auto known = numbers_.find(expression); known != numbers_.end()) {
    out_.fixed(Tag::known);
    return out_.varint(known->second);
  }
  switch (expression->kind()) {
    case Expression::Kind::column:
      out_.fixed(Tag::column);
      out_.varint(expression->column_id());
      write_type(expression->type(), out_);
      out_.string(labels_ == Labels::kept ? expression->name() : "");
      break;
    case Expression::Kind::constant:
      out_.fixed(Tag::constant);
      write_type(expression->type(), out_);
      write_binary(expression->constant().with_type(expression->type()), 0, out_);
      break;
    case Expression::Kind::lambda:
      out_.fixed(Tag::lambda);
      write(expression->arguments());
      break;
    case Expression::Kind::call: write_call(*expression); break;
  }
  numbers_.emplace(expression, numbers_.size());
}

void ExpressionWriter::write(const Expressions& expressions) {
  out_.varint(expressions.size());
  for (const ExpressionPtr& expression : expressions) write(expression);
}

void ExpressionWriter::write_call(const Expression& call) {
  has_computed_with_times_ |=
      holds_times(call.type()) || std::ranges::any_of(plan::types_of(call.arguments()), holds_times);
  const CallRecipe* recipe = recipe_of(call);
  if (!recipe) {
    out_.fixed(Tag::cast);
    out_.fixed(mode_of(call));
    write_type(call.type(), out_);
    write(call.arguments()[0]);
  } else if (call.set()) {
    out_.fixed(Tag::membership);
    out_.varint(call.is_call("notIn"));
    out_.varint(recipe->arguments[0]->value().as<uint64_t>());
    write_set(*call.set());
    write(call.arguments()[0]);
  } else {
    out_.fixed(Tag::call);
    out_.string(recipe->function);
    write(recipe->arguments);
    write(call.arguments());
    write_type(call.type(), out_);
  }
}

// A NULL among the members has had its effect when the call was bound.
void ExpressionWriter::write_set(const ValueSet& set) {
  const auto [entry, is_new] = set_numbers_.emplace(&set, set_numbers_.size());
  out_.varint(entry->second);
  if (!is_new) return;
  write_type(set.type(), out_);
  std::vector<Chunk> members;
  if (set.size() > 0) members.push_back({{set.members()}, set.size()});
  write_chunks(members, out_);
}

ExpressionPtr ExpressionReader::read() {
  ExpressionPtr expression = read_optional();
  require_sound(expression != nullptr);
  return expression;
}

ExpressionPtr ExpressionReader::read_optional() {
  const Level level;
  ExpressionPtr expression;
  switch (in_.fixed<Tag>()) {
    case Tag::none: return nullptr;
    case Tag::known: {
      const uint64_t number = in_.varint();
      require_sound(number < known_.size());
      return known_[number];
    }
    case Tag::column: expression = read_column(); break;
    case Tag::constant: expression = read_constant(); break;
    case Tag::lambda: expression = read_lambda(); break;
    case Tag::cast: expression = read_cast(); break;
    case Tag::membership: expression = read_membership(); break;
    case Tag::call: expression = read_call(); break;
    default: fail_damaged();
  }
  known_.push_back(expression);
  return expression;
}

Expressions ExpressionReader::read_list() {
  Expressions expressions(in_.count());
  for (ExpressionPtr& expression : expressions) expression = read();
  return expressions;
}

ExpressionPtr ExpressionReader::read_column() {
  const auto id = static_cast<ColumnId>(in_.varint());
  const Type type = read_type(in_);
  const std::string label(in_.string());
  if (id >= kFirstLambdaParameter) return make_column(id, type, label);
  ExpressionPtr& column = columns_[id];
  if (!column) column = resolve_(type, label);
  return column->type() == type ? column : make_column(column->column_id(), type, label);
}

ExpressionPtr ExpressionReader::read_constant() {
  VectorBuilder value(read_type(in_), 1);
  read_binary(in_, value);
  return make_constant(value.finish(), 0);
}

ExpressionPtr ExpressionReader::read_lambda() {
  const Expressions parts = read_list();
  require_sound(!parts.empty() && std::all_of(parts.begin(), parts.end() - 1, std::mem_fn(&Expression::is_column)));
  return make_lambda({parts.begin(), parts.end() - 1}, parts.back());
}

ExpressionPtr ExpressionReader::read_cast() {
  const CastMode mode = read_enum(in_, CastMode::or_null);
  const Type type = read_type(in_);
  return make_cast(read(), type, mode);
}

ExpressionPtr ExpressionReader::read_membership() {
  const bool is_negated = in_.varint() != 0;
  const bool nulls_match = in_.varint() != 0;
  ValueSetPtr set = read_set();
  ExpressionPtr left = read();
  require_sound(lie_alike(left->type(), set->type()));
  return make_in(std::move(left), std::move(set), is_negated, nulls_match);
}

ExpressionPtr ExpressionReader::read_call() {
  const std::string function(in_.string());
  const ExpressionPtr bound = make_call(function, read_list(), context_);
  Expressions arguments = read_list();
  const Type type = read_type(in_);
  if (!bound->is_call() || bound->type() != type || bound->arguments().size() != arguments.size()) {
    throw Error(ErrorCode::TYPE_MISMATCH,
                "The function {} means something else here than on the node that took the query. Run the same release "
                "on all nodes.",
                function);
  }
  return bound->arguments() == arguments ? bound : bound->with_arguments(std::move(arguments));
}

ValueSetPtr ExpressionReader::read_set() {
  if (const size_t number = in_.varint(); number < sets_.size()) return sets_[number];
  const Type type = read_type(in_);
  auto set = std::make_shared<ValueSet>(type);
  for (const Chunk& members : read_chunks(in_, {&type, 1})) set->add(members.columns[0]);
  sets_.push_back(set);
  return set;
}

}  // namespace varve::shards
