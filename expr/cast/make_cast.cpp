// A cast as an expression, with what the evaluator and the scan may assume about it.
#include "expr/function.h"

namespace varve {
namespace {

bool can_fail(const Type& source, const Type& target, CastMode mode) {
  if (mode == CastMode::or_null || is_lossless_cast(source, target)) return false;
  if (mode == CastMode::checked || (source.is_nullable() && !target.is_nullable())) return true;
  if (target.id() == TypeId::string) return false;
  if (!source.is_number() && !source.is_temporal() && !source.is_enum()) return true;
  if (target.is_float() || target.is_temporal()) return false;
  return !target.is_integer() || source.is_float() || source.id() == TypeId::decimal ||
         source.id() == TypeId::datetime64;
}

bool keeps_order(const Type& source, const Type& target) {
  if (source.is_nested() || (source.is_nullable() && !target.is_nullable())) return false;
  if (source.is_temporal() && target.is_temporal()) return true;
  if (source.is_number() && (target.is_float() || target.id() == TypeId::decimal)) return true;
  if (source.is_integer() && (target.id() == TypeId::datetime || target.id() == TypeId::datetime64)) return true;
  if (source.id() == TypeId::date || source.id() == TypeId::datetime) {
    return is_lossless_cast(Type::integer(false, source.width()), target.plain());
  }
  return is_lossless_cast(source, target);
}

std::string_view name_of(CastMode mode) {
  switch (mode) {
    case CastMode::wrap: return "CAST";
    case CastMode::checked: return "checkedCast";
    case CastMode::or_null: return "accurateCastOrNull";
  }
  VARVE_UNREACHABLE();
}

}  // namespace

ExpressionPtr make_cast(ExpressionPtr source, const Type& target, CastMode mode) {
  const Type from = source->type();
  const Type type = mode == CastMode::or_null ? target.nullable() : target;
  if (from == type) return source;
  require_castable(from, type);
  const bool is_ordered = mode == CastMode::wrap && keeps_order(from, type);
  BoundFunction function{.result_type = type,
                         .kernel = [mode](const Batch& batch) { return cast(batch[0], batch.result_type, mode); },
                         .can_throw = can_fail(from, type, mode),
                         .is_costly = from.is_string() != type.is_string(),
                         .monotonicity = is_ordered ? Monotonicity::increasing : Monotonicity::none,
                         .nulls = Nulls::visible};
  return make_bound_call(name_of(mode), type, {std::move(source)}, std::move(function));
}

}  // namespace varve
