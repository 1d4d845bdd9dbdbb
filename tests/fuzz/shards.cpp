// What nodes say about shards: requests, the steps of a plan, and rows.
#include "core/text/write.h"
#include "expr/binder.h"
#include "query/plan/columns.h"
#include "shards/read/wire/expression_codec.h"
#include "shards/read/wire/fragment_codec.h"
#include "shards/read/wire/protocol.h"
#include "shards/write/protocol.h"
#include "sql/parser.h"
#include "tests/fuzz/target.h"

namespace varve::fuzz {
namespace {

Expressions scanned_columns(plan::ColumnMaker& maker) {
  Expressions columns;
  for (const auto& [name, type] : sample_columns()) columns.push_back(maker.make(type, name));
  return columns;
}

// Writing the rows reads every byte that they refer to.
void parse_parcel(std::string_view bytes) {
  plan::ColumnMaker maker(false);
  for (const Chunk& rows : shards::Parcel::decode(bytes, plan::types_of(scanned_columns(maker))).chunks) {
    for (const Vector& values : rows.columns) to_text(values);
  }
}

Seeds parcel_seeds() {
  Seeds seeds;
  for (const size_t rows : {1, 2, 5}) {
    shards::ParcelWriter writer(std::nullopt);
    writer.add(sample_rows(rows));
    seeds.emplace_back(writer.seal({}));
  }
  return seeds;
}

void parse_type_bytes(std::string_view bytes) {
  ByteReader in(bytes);
  shards::read_type(in).name();
}

Seeds type_seeds() {
  Seeds seeds;
  for (const char* name : {"Tuple(a Enum8('a' = 1), b Map(FixedString(2), Array(Nullable(Decimal(9, 2)))))",
                           "AggregateFunction(quantiles(0.5, 1), DateTime64(3, 'UTC'))", "IntervalDay"}) {
    ByteWriter out(seeds.emplace_back());
    shards::write_type(parse_type(name), out);
  }
  return seeds;
}

// Finding what the steps read visits every expression in them.
void parse_fragment(std::string_view bytes) {
  plan::ColumnMaker maker(false);
  const Expressions columns = scanned_columns(maker);
  const shards::DecodedFragment fragment =
      shards::decode_fragment(bytes, plan::make_node(plan::Scan{}), columns, maker, {});
  columns_used(fragment.output);
  for (plan::Node* node = fragment.plan.get(); !node->inputs.empty(); node = &node->input()) {
    plan::needed_from_inputs(*node, plan::columns_given(*node));
  }
}

Seeds fragment_seeds() {
  const auto bind = [](std::string_view text) { return bind_to_columns(parse_expression(text), sample_columns()); };
  plan::ColumnMaker maker(false);
  plan::Scan scan{.prewhere = bind("id > 1")};
  for (const ExpressionPtr& column : scanned_columns(maker)) scan.columns.push_back({column});
  const ExpressionPtr id = bind("id");
  const ExpressionPtr right = maker.make(id->type(), "right");
  const std::vector<plan::Step> steps = {
      plan::Filter{bind("id IN (1, 2) AND text LIKE 'a%'")},
      plan::Compute{{maker.define(bind("arrayMap(x -> x + id, list)")), maker.define(bind("CAST(real AS Int8)"))}},
      plan::ArrayJoin{{{maker.make(parse_type("Nullable(Int16)"), "element"), bind("list")}}},
      plan::Repeat{{right}, {{id}}},
      plan::Join{.keys = {{id, right}}, .closest = plan::ClosestKey{{id, right}}},
      plan::Aggregate{{{id, id}}, {maker.aggregate("quantile", {0.5}, {id})}},
      plan::Sort{{{id}}},
      plan::LimitBy{{id}},
      plan::Limit{.ties = {{id}}}};

  Seeds seeds;
  for (const plan::Step& step : steps) {
    plan::NodePtr rows;
    if (std::holds_alternative<plan::Join>(step)) {
      rows = plan::make_node(plan::Values{{right}, {{{sample_rows(2).columns[0]}, 2}}});
    }
    plan::NodePtr node = plan::make_node(step, plan::make_node(scan), std::move(rows));
    plan::add_step(node, plan::Output{{id}});
    seeds.push_back(shards::encode_fragment(*node).bytes);
  }
  return seeds;
}

template <typename Message>
Target message_target(std::string name, const Message& sample) {
  return {std::move(name), Message::decode, [bytes = sample.encode()] { return Seeds{bytes}; }};
}

}  // namespace

void add_shard_targets(Targets& targets) {
  const shards::RemoteStatement statement{.user = "u", .settings = {{"max_threads", "1"}}, .route = {"t on a"}};
  targets.push_back(message_target("shard-request", shards::Request{.statement = statement, .select = "SELECT 1"}));
  targets.push_back(message_target("shard-opening", shards::Opening{statement, {"d", "t"}, {{"id", TypeId::uint8}}}));
  targets.push_back({"shard-type", parse_type_bytes, type_seeds});
  targets.push_back({"shard-plan", parse_fragment, fragment_seeds});
  targets.push_back({"shard-rows", parse_parcel, parcel_seeds});
}

}  // namespace varve::fuzz
