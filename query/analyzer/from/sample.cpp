#include "query/analyzer/from/sample.h"

#include <algorithm>
#include <cmath>

#include "core/text/strings.h"
#include "query/table/table.h"
#include "sql/printer.h"

namespace varve::analyzer {
namespace {

long double bind_ratio(const ast::ExpressionPtr& node, Scope& scope) {
  if (!node) return 0;
  const ExpressionPtr value = scope.bind_constant(node, "The size of a sample", ErrorCode::BAD_ARGUMENTS);
  const auto ratio = make_cast(value, TypeId::float64)->value().as<double>();
  if (ratio >= 0) return ratio;
  throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "SAMPLE and its OFFSET cannot be {}.", to_sql(*node));
}

}  // namespace

ShardedClauses::Sample bind_sample_ratios(const ast::TableSource& source, Scope& scope) {
  return {static_cast<double>(bind_ratio(source.sample, scope)),
          static_cast<double>(bind_ratio(source.sample_offset, scope))};
}

Sample bind_sample(const ast::TableSource& source, const ExpressionPtr& key, const plan::Scan& scan, Scope& scope) {
  if (!key || !key->type().is_unsigned() || key->type().width() > sizeof(uint64_t)) {
    throw Error(ErrorCode::SAMPLING_NOT_SUPPORTED,
                "{} has no SAMPLE BY key of an unsigned integer type. Remove SAMPLE.", backquote(scan.name));
  }
  long double size = bind_ratio(source.sample, scope);
  const long double offset = bind_ratio(source.sample_offset, scope);
  if (offset > 1) throw Error(ErrorCode::ARGUMENT_OUT_OF_BOUND, "The OFFSET of SAMPLE is a fraction, from 0 to 1.");
  if (size > 1) size /= std::max<uint64_t>(1, scan.table->row_count(*scan.context).value_or(0));  // A number of rows.
  if (size == 0 || (size >= 1 && offset == 0)) return {};

  const long double values = std::ldexp(1.0L, 8 * static_cast<int>(key->type().width()));
  const long double begin = std::floor(offset * values);
  const long double end = std::floor((offset + size) * values);
  if (begin >= values) return {make_literal(0U)};
  Expressions conditions = {make_call("greaterOrEquals", {key, make_literal(static_cast<uint64_t>(begin))})};
  if (end < values) conditions.push_back(make_call("less", {key, make_literal(static_cast<uint64_t>(end))}));
  return {make_conjunction(conditions), static_cast<double>(1 / size)};
}

}  // namespace varve::analyzer
