// expr/evaluation/lambda.h: applies a lambda to all the elements of a chunk's arrays at once. Not thread-safe.
#pragma once

#include <span>
#include <vector>

#include "expr/evaluator.h"

namespace varve {

class LambdaEvaluator {
 public:
  // The lambda is the first argument of `call`.
  explicit LambdaEvaluator(const Expression& call);

  // The outer columns that the body uses.
  const std::vector<ColumnId>& captured_ids() const { return captured_ids_; }

  // For each row, the array of the body's values; for arrayFold, the last of them. `arguments` are the call's others.
  Vector apply(std::span<const Vector> arguments, const std::vector<Vector>& captured);

 private:
  Vector map(const Vector& arrays, std::vector<Vector> elements, const std::vector<Vector>& captured);
  Vector fold(const Vector& arrays, const std::vector<Vector>& elements, const Vector& initial,
              const std::vector<Vector>& captured);

  const Expression& call_;
  std::vector<ColumnId> captured_ids_;
  Evaluator body_;
};

// Throws SIZES_OF_ARRAYS_DONT_MATCH unless two flat vectors of arrays have equal lengths in every row.
void require_same_lengths(const Vector& left, const Vector& right, std::string_view function);

}  // namespace varve
