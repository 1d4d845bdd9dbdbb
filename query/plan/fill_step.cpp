// Each step starts from the one before, but an evaluator is slow on single rows. So this guesses that the steps are
// even, evaluates a batch of guesses, and uses the results for as long as it is asked for the values that it guessed.
#include "query/plan/fill_step.h"

#include <algorithm>
#include <memory>

#include "core/types/dispatch.h"
#include "expr/evaluator.h"
#include "query/plan/columns.h"

namespace varve::plan {
namespace {

class FillStep {
 public:
  explicit FillStep(const FillColumn& key)
      : type_(key.key.column->type()),
        may_guess_(type_.is_fixed_width() && !type_.is_float() && !key.next->can_throw() &&
                   key.next->type().physical() == type_.physical()),
        evaluator_({key.next}, ids_of({key.key.column})) {}

  Value after(const Value& value) {
    if (used_ == guesses_.size() || guesses_.value(used_) != value) evaluate_from(value);
    return results_.value(used_++);
  }

 private:
  void evaluate_from(const Value& value) {
    const bool guessed_right = may_guess_ && used_ > 0 && used_ == guesses_.size();
    Vector guesses = Vector::constant(type_, value, guessed_right ? std::min(2 * used_, kVectorRows) : 1).flatten();
    if (guessed_right) {
      dispatch_width(type_.width(), [&]<typename T>() {
        const T step = results_.values<T>()[0] - guesses_.values<T>()[0];
        const std::span<T> values = guesses.mutable_values<T>();
        for (size_t i = 1; i < values.size(); ++i) values[i] = values[i - 1] + step;
      });
    }
    guesses_ = std::move(guesses);
    results_ = evaluator_.evaluate({{guesses_}, guesses_.size()}).columns[0].flatten();
    used_ = 0;
  }

  const Type type_;
  const bool may_guess_;
  Evaluator evaluator_;
  Vector guesses_;
  Vector results_;
  size_t used_ = 0;
};

}  // namespace

std::function<Value(const Value&)> make_fill_step(const FillColumn& key) {
  if (!key.next) return nullptr;
  return [step = std::make_shared<FillStep>(key)](const Value& value) { return step->after(value); };
}

}  // namespace varve::plan
