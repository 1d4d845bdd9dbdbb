#include "shards/read/wire/fragment_codec.h"

#include "core/error.h"
#include "expr/aggregates/aggregate_function.h"
#include "query/analyzer/from/table_source.h"
#include "query/plan/columns.h"
#include "shards/read/wire/expression_codec.h"

namespace varve::shards {
namespace {

enum class Tag : uint8_t { filter, compute, array_join, repeat, join, aggregate, sort, limit_by, limit, output };

class FragmentWriter {
 public:
  EncodedFragment encode(const plan::Node& root) {
    write_upwards(root);
    return {std::move(bytes_), expressions_.has_computed_with_times()};
  }

 private:
  void write_upwards(const plan::Node& node) {
    if (!node.inputs.empty()) write_upwards(node.input());
    std::visit([this](const auto& step) { write_step(step); }, node.step);
    if (node.as<plan::Join>()) write_rows(*node.inputs[1]->as<plan::Values>());
  }

  void write_step(const plan::Scan& step) {
    out_.varint(step.columns.size());
    for (const plan::ScannedColumn& scanned : step.columns) expressions_.write(scanned.column);
    expressions_.write(step.prewhere);
    if (step.filter) write_step(plan::Filter{step.filter});
  }

  void write_step(const plan::Filter& step) {
    out_.fixed(Tag::filter);
    expressions_.write(step.condition);
  }

  void write_step(const plan::Compute& step) {
    out_.fixed(Tag::compute);
    write(step.definitions);
  }

  void write_step(const plan::ArrayJoin& step) {
    out_.fixed(Tag::array_join);
    write(step.arrays);
    out_.varint(step.keep_empty);
  }

  void write_step(const plan::Repeat& step) {
    out_.fixed(Tag::repeat);
    expressions_.write(step.columns);
    out_.varint(step.copies.size());
    for (const Expressions& values : step.copies) expressions_.write(values);
  }

  void write_step(const plan::Join& step) {
    out_.fixed(Tag::join);
    out_.fixed(step.kind);
    out_.fixed(step.strictness);
    out_.varint(step.keys.size());
    for (const plan::JoinKey& key : step.keys) write(key);
    expressions_.write(step.conditions);
    out_.varint(step.closest.has_value());
    if (!step.closest) return;
    write(step.closest->key);
    out_.varint(step.closest->right_is_later);
    out_.varint(step.closest->strict);
  }

  void write_step(const plan::Aggregate& step) {
    out_.fixed(Tag::aggregate);
    write(step.keys);
    out_.varint(step.calls.size());
    for (const plan::AggregateDefinition& call : step.calls) {
      expressions_.write(call.column);
      out_.string(call.name);
      write_values(call.parameters, out_);
      expressions_.write(call.arguments);
    }
  }

  void write_step(const plan::Sort& step) {
    out_.fixed(Tag::sort);
    write(step.keys);
  }

  void write_step(const plan::LimitBy& step) {
    out_.fixed(Tag::limit_by);
    expressions_.write(step.keys);
    out_.varint(step.offset);
    out_.varint(step.count);
  }

  void write_step(const plan::Limit& step) {
    out_.fixed(Tag::limit);
    out_.varint(step.offset);
    out_.varint(step.count);
    write(step.ties);
  }

  void write_step(const plan::Output& step) {
    out_.fixed(Tag::output);
    expressions_.write(step.values);
  }

  template <typename StepThatStaysHere>
  void write_step(const StepThatStaysHere&) {
    VARVE_UNREACHABLE();
  }

  void write_rows(const plan::Values& rows) {
    expressions_.write(rows.columns);
    write_chunks(rows.chunks, out_);
  }

  void write(const plan::JoinKey& key) {
    expressions_.write(key.left);
    expressions_.write(key.right);
  }

  void write(const plan::Definitions& definitions) {
    expressions_.write(plan::columns_of(definitions));
    expressions_.write(plan::values_of(definitions));
  }

  void write(const std::vector<plan::SortColumn>& keys) {
    out_.varint(keys.size());
    for (const auto& [column, order] : keys) {
      expressions_.write(column);
      out_.varint(order.descending);
      out_.varint(order.nulls_first);
    }
  }

  std::string bytes_;
  ByteWriter out_{bytes_};
  ExpressionWriter expressions_{out_, ExpressionWriter::Labels::dropped};
};

// It relies on the elements of a braced list being evaluated in their order.
class FragmentReader {
 public:
  FragmentReader(std::string_view bytes, plan::ColumnMaker& columns, const FunctionContext& context)
      : in_(bytes), columns_(columns), expressions_(in_, context, [this](const Type& type, const std::string& label) {
          return resolve(type, label);
        }) {}

  DecodedFragment decode(plan::NodePtr node, const Expressions& values) {
    read_scan(node, values);
    for (Tag tag = in_.fixed<Tag>(); tag != Tag::output; tag = in_.fixed<Tag>()) {
      plan::Step step = read_step(tag);
      plan::NodePtr right = tag == Tag::join ? plan::make_node(read_rows()) : nullptr;
      node = plan::make_node(std::move(step), std::move(node), std::move(right));
    }
    return {std::move(node), expressions_.read_list()};
  }

 private:
  // The source's own column serves if it can, so that the optimizer sees no step between the scan and the rest.
  ExpressionPtr resolve(const Type& type, const std::string& label) {
    const bool serves = offered_ && offered_->is_column() && offered_->type() == type;
    return serves && taken_.insert(offered_->column_id()).second ? offered_ : columns_.make(type, label);
  }

  void read_scan(plan::NodePtr& source, const Expressions& values) {
    plan::Compute conversions;
    const size_t count = in_.count();
    require_sound(count <= values.size());
    for (size_t i = 0; i < count; ++i) {
      offered_ = values[i];
      const ExpressionPtr column = expressions_.read();
      if (column == offered_) continue;
      conversions.definitions.push_back({column, to_declared_type(offered_, column->type())});
    }
    offered_ = nullptr;
    if (const ExpressionPtr prewhere = expressions_.read_optional())
      analyzer::filter_before_combining(*source, plan::inline_definitions(prewhere, conversions.definitions));
    if (!conversions.definitions.empty()) plan::add_step(source, std::move(conversions));
  }

  plan::Step read_step(Tag tag) {
    switch (tag) {
      case Tag::filter: return plan::Filter{expressions_.read()};
      case Tag::compute: return plan::Compute{read_definitions()};
      case Tag::array_join: return plan::ArrayJoin{read_definitions(), read_flag()};
      case Tag::repeat: return read_repeat();
      case Tag::join: return read_join();
      case Tag::aggregate: return read_aggregate();
      case Tag::sort: return plan::Sort{read_order()};
      case Tag::limit_by: return plan::LimitBy{expressions_.read_list(), in_.varint(), in_.varint()};
      case Tag::limit: return plan::Limit{in_.varint(), in_.varint(), read_order()};
      default: throw Error(ErrorCode::INCORRECT_DATA, "Another node's query has a step that this release lacks.");
    }
  }

  plan::Repeat read_repeat() {
    plan::Repeat step{expressions_.read_list(), std::vector<Expressions>(in_.count())};
    for (Expressions& values : step.copies) values = read_values_of(step.columns);
    return step;
  }

  plan::Join read_join() {
    plan::Join step{read_enum(in_, JoinKind::full), read_enum(in_, JoinStrictness::asof),
                    std::vector<plan::JoinKey>(in_.count())};
    for (plan::JoinKey& key : step.keys) key = read_key();
    step.conditions = expressions_.read_list();
    if (read_flag()) step.closest = plan::ClosestKey{read_key(), read_flag(), read_flag()};
    return step;
  }

  plan::Aggregate read_aggregate() {
    plan::Aggregate step{read_definitions(), std::vector<plan::AggregateDefinition>(in_.count())};
    for (plan::AggregateDefinition& call : step.calls) {
      call = {expressions_.read(), std::string(in_.string()), read_values(in_), expressions_.read_list()};
      call.function = bind_aggregate(call.name, call.parameters, plan::types_of(call.arguments));
    }
    return step;
  }

  plan::Values read_rows() {
    const Expressions columns = expressions_.read_list();
    return {columns, read_chunks(in_, plan::types_of(columns))};
  }

  plan::Definitions read_definitions() {
    const Expressions columns = expressions_.read_list();
    return plan::pair_up(columns, read_values_of(columns));
  }

  Expressions read_values_of(const Expressions& columns) {
    Expressions values = expressions_.read_list();
    require_sound(values.size() == columns.size());
    return values;
  }

  std::vector<plan::SortColumn> read_order() {
    std::vector<plan::SortColumn> keys(in_.count());
    for (plan::SortColumn& key : keys) key = {expressions_.read(), {read_flag(), read_flag()}};
    return keys;
  }

  plan::JoinKey read_key() { return {expressions_.read(), expressions_.read()}; }
  bool read_flag() { return in_.varint() != 0; }

  ByteReader in_;
  plan::ColumnMaker& columns_;
  ExpressionReader expressions_;
  ExpressionPtr offered_;  // While a column of the scan is read: the source's value for it.
  plan::ColumnSet taken_;
};

}  // namespace

ExpressionPtr to_declared_type(const ExpressionPtr& value, const Type& type) {
  const bool may_lose_nulls = value->type().is_nullable() && !type.is_nullable() && type.can_be_nullable();
  return make_cast(make_cast(value, may_lose_nulls ? type.nullable() : type, CastMode::checked), type);
}

EncodedFragment encode_fragment(const plan::Node& root) { return FragmentWriter().encode(root); }

DecodedFragment decode_fragment(std::string_view bytes, plan::NodePtr source, const Expressions& values,
                                plan::ColumnMaker& columns, const FunctionContext& context) {
  return FragmentReader(bytes, columns, context).decode(std::move(source), values);
}

}  // namespace varve::shards
