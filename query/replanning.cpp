#include "query/replanning.h"

#include <algorithm>

#include "core/error.h"

namespace varve {
namespace {

// There is no pause between them, since a shard waits for a move to end before it refuses.
constexpr size_t kMostTries = 100;

bool deserves_another_try(const Error& error, size_t tries) {
  return error.code() == ErrorCode::UNFINISHED && tries < kMostTries;
}

bool is_alike(const SelectResult& one, const SelectResult& other) {
  return std::ranges::equal(one.columns, other.columns, {}, &Column::type, &Column::type) &&
         !one.totals == !other.totals && !one.rows_before_limit == !other.rows_before_limit;
}

class Replanning final : public Source {
 public:
  Replanning(SelectResult first, SelectPlanner plan) : result_(std::move(first)), plan_(std::move(plan)) {}

  const SelectResult& result() const { return result_; }

  size_t start() override {
    for (size_t tries = 1;; ++tries) {
      try {
        return result_.rows->start();
      } catch (const Error& error) {
        if (!deserves_another_try(error, tries)) throw;
        result_.rows.reset();
        SelectResult next = plan_until_settled(plan_);
        if (!is_alike(next, result_)) throw;  // The caller has the first one's header.
        result_ = std::move(next);
      }
    }
  }

  std::unique_ptr<Cursor> open() override { return result_.rows->open(); }

 private:
  SelectResult result_;
  const SelectPlanner plan_;
};

}  // namespace

SelectResult plan_until_settled(const SelectPlanner& plan) {
  for (size_t tries = 1;; ++tries) {
    try {
      return plan();
    } catch (const Error& error) {
      if (!deserves_another_try(error, tries)) throw;
    }
  }
}

SelectResult with_replanning(SelectResult first, SelectPlanner plan) {
  auto source = std::make_unique<Replanning>(std::move(first), std::move(plan));
  const SelectResult& current = source->result();
  SelectResult result{.columns = current.columns, .rows = std::move(source)};
  if (current.totals) result.totals = [&current] { return current.totals(); };
  if (current.rows_before_limit) result.rows_before_limit = [&current] { return current.rows_before_limit(); };
  return result;
}

}  // namespace varve
