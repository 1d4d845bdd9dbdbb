#include "query/operators/fill.h"

#include <cmath>
#include <utility>

#include "core/vector/builder.h"
#include "query/operators/shapes/blocking.h"
#include "query/operators/shapes/materialize.h"

namespace varve {
namespace {

bool is_ordinary(const Value& value) {
  return !value.is_null() && (!value.is<double>() || std::isfinite(value.as<double>()));
}

bool precedes(const Value& left, const Value& right, const FillKey& key) {
  return key.key.order.descending ? compare(left, right) > 0 : compare(left, right) < 0;
}

// The values of one key that a run of rows should have.
class Steps {
 public:
  explicit Steps(const FillKey& key) : key_(key), started_(key.from.has_value()), value_(key.from) {}

  void start_at(const Value& value) {
    if (!std::exchange(started_, true)) value_ = value;
  }

  const Value& value() const { return *value_; }
  bool is_before(const Value& end) const {
    return value_ && precedes(*value_, end, key_) && (!key_.to || precedes(*value_, *key_.to, key_));
  }
  bool is_at(const Value& value) const { return value_ && *value_ == value; }

  // A step that does not move forward has wrapped around the type's range, and ends the sequence.
  void advance() {
    Value next = key_.next(*value_);
    value_ = precedes(*value_, next, key_) ? std::optional(std::move(next)) : std::nullopt;
  }

 private:
  const FillKey& key_;
  bool started_;
  std::optional<Value> value_;
};

class Filler {
 public:
  Filler(const Filling& filling, Chunk input, const Execution& execution)
      : filling_(filling), input_(std::move(input)), execution_(execution) {
    for (const Type& type : filling.types) {
      columns_.emplace_back(type);
      defaults_.push_back(type.default_value());
    }
    added_row_ = defaults_;
    remember_added_row();
  }

  Chunk run() {
    fill_run(0, 0, input_.rows);
    Chunk result{.rows = rows_};
    for (VectorBuilder& column : columns_) result.columns.push_back(column.finish());
    return result;
  }

 private:
  // The input rows from `begin` to `end` agree on the keys before `level`, whose values are in added_row_.
  void fill_run(size_t level, size_t begin, size_t end) {
    if (level == filling_.keys.size()) return copy_rows(begin, end);
    const FillKey& key = filling_.keys[level];
    Steps steps(key);
    while (begin < end) {
      const Vector& column = input_.columns[key.key.column];
      const Value value = column.value(begin);
      if (key.next && is_ordinary(value)) {
        steps.start_at(value);
        add_steps(level, steps, value);
        if (steps.is_at(value)) steps.advance();
      } else if (key.to && !key.key.order.nulls_first && !(value.is_number() && precedes(value, *key.to, key))) {
        add_steps(level, steps, *key.to);
      }
      size_t run_end = begin + 1;
      while (run_end < end && compare_rows(column, begin, column, run_end) == 0) ++run_end;
      added_row_[key.key.column] = value;
      fill_run(level + 1, begin, run_end);
      begin = run_end;
    }
    if (key.to) add_steps(level, steps, *key.to);
  }

  void add_steps(size_t level, Steps& steps, const Value& end) {
    for (; steps.is_before(end) && rows_ < filling_.rows_wanted; steps.advance()) {
      added_row_[filling_.keys[level].key.column] = steps.value();
      add_rows(level + 1);
    }
  }

  // Adds the rows for values of the keys before `level` that no input row has.
  void add_rows(size_t level) {
    if (level == filling_.keys.size()) return add_row();
    const FillKey& key = filling_.keys[level];
    if (key.from && key.to) {
      Steps steps(key);
      return add_steps(level, steps, *key.to);
    }
    added_row_[key.key.column] = key.from.value_or(defaults_[key.key.column]);
    add_rows(level + 1);
  }

  void add_row() {
    if (rows_++ % kVectorRows == 0) execution_.check();
    for (const auto& [column, compute] : filling_.interpolations) added_row_[column] = compute(previous_row_).value(0);
    for (size_t i = 0; i < columns_.size(); ++i) columns_[i].append_value(added_row_[i]);
    remember_added_row();
  }

  void remember_added_row() {
    if (filling_.interpolations.empty()) return;
    previous_row_ = {.rows = 1};
    for (size_t i = 0; i < columns_.size(); ++i)
      previous_row_.columns.push_back(make_vector(filling_.types[i], {added_row_[i]}));
  }

  void copy_rows(size_t begin, size_t end) {
    for (size_t i = 0; i < columns_.size(); ++i) columns_[i].append_rows(input_.columns[i], begin, end - begin);
    rows_ += end - begin;
    if (!filling_.interpolations.empty()) previous_row_ = input_.slice(end - 1, 1);
  }

  const Filling& filling_;
  const Chunk input_;
  const Execution& execution_;
  std::vector<Value> defaults_;
  std::vector<Value> added_row_;
  Chunk previous_row_;  // Kept only for interpolations. Before the first row it holds defaults.
  std::vector<VectorBuilder> columns_;
  size_t rows_ = 0;
};

}  // namespace

SourcePtr make_fill(SourcePtr input, Filling filling, const Execution& execution) {
  return make_blocking(std::move(input), [filling = std::move(filling), &execution](Source& rows) {
    Filler filler(filling, materialize(rows, execution).value_or(Chunk{}), execution);
    return make_chunk_source({filler.run()});
  });
}

}  // namespace varve
