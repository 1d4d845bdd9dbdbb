#include "shards/read/planning/sharded_scan.h"

#include <algorithm>

#include "core/text/strings.h"
#include "query/engines/merge_tree_schema.h"
#include "query/files/secrets.h"
#include "query/operators/shapes/compose.h"
#include "query/plan/columns.h"
#include "query/plan/explain.h"
#include "query/plan/shard_work.h"
#include "shards/read/planning/key_filter.h"
#include "shards/read/serving/placement.h"
#include "shards/read/wire/fragment_codec.h"
#include "shards/sharding_key.h"

namespace varve::shards {
namespace {

constexpr size_t kMaxListedStepBytes = 4000;

class Fragment final : public plan::ShardWork {
 public:
  Fragment(plan::NodePtr steps, Gathering gathering, const ClusterTable& table,
           std::shared_ptr<const QueryContext> context)
      : steps_(std::move(steps)), gathering_(std::move(gathering)), table_(table), context_(std::move(context)) {}

  std::string describe() const override {
    std::vector<std::string> numbers;
    numbers.reserve(gathering_.errands.size());
    for (const Errand& errand : gathering_.errands) numbers.push_back(std::to_string(errand.shard.number));
    const Cluster& cluster = table_.target().cluster;
    return fmt::format("Gather from {} of {} shards of {} ({})", numbers.size(), cluster.shards.size(),
                       backquote_if_needed(cluster.name), join(numbers, ", "));
  }

  const plan::Node& steps() const override { return *steps_; }
  SourcePtr run() const override { return gather(gathering_, table_.service(), context_); }

  // Without a LIMIT of this query's, a shard may still count for one inside its view.
  uint64_t rows_before_limit() const override {
    return steps_->input().as<plan::Limit>() ? gathering_.rows_before_limit->total() : 0;
  }

 private:
  const plan::NodePtr steps_;  // Its scan keeps the table alive.
  const Gathering gathering_;
  const ClusterTable& table_;
  const std::shared_ptr<const QueryContext> context_;
};

// -0 equals 0, and a hash tells them apart. IN may match a NULL that it does not list.
bool has_one_form_for_each_value(const Type& type) {
  return !type.is_float() && !type.is_nested() && !type.is_nullable();
}

// See ShardedScan::key_.
ExpressionPtr bind_usable_key(const ClusterTable& table, const QueryContext& context) {
  if (!table.target().sharding_key) return nullptr;
  const Columns columns = table.definition(context)->stored_columns();
  const ExpressionPtr key = bind_sharding_key(table.target().sharding_key, columns, context.functions);
  const std::vector<ColumnId> used = columns_used(key);
  const auto is_plain = [&](ColumnId id) { return has_one_form_for_each_value(columns[id].type); };
  return key->volatility() == Volatility::none && !used.empty() && std::ranges::all_of(used, is_plain) ? key : nullptr;
}

ExpressionPtr find_scanned(const plan::Scan& scan, std::string_view name) {
  const auto found = std::ranges::find(scan.columns, name, &plan::ScannedColumn::name);
  return found == scan.columns.end() ? nullptr : found->column;
}

// `key` with what `find` gives for the name of each column. Null if it gives null for one.
ExpressionPtr over_other_columns(const ExpressionPtr& key,
                                 const std::function<ExpressionPtr(const Expression&)>& find) {
  bool is_complete = true;
  const ExpressionPtr moved = substitute(key, [&](const ExpressionPtr& part) {
    ExpressionPtr other = part->is_column() ? find(*part) : nullptr;
    is_complete &= other || !part->is_column();
    return other;
  });
  return is_complete ? moved : nullptr;
}

plan::Scan& scan_under(plan::Node& node) {
  auto* scan = node.as<plan::Scan>();
  return scan ? *scan : scan_under(node.input());
}

bool answers_at_the_end(const plan::Node& node) {
  return node.as<plan::Aggregate>() || node.as<plan::Sort>() ||
         (!node.inputs.empty() && answers_at_the_end(node.input()));
}

// For system.processes on the shards.
std::string as_comment(const plan::Node& steps) {
  std::string comment = " --";
  for (const std::string& line : plan::explain(steps, {})) comment += fmt::format(" {};", trim(line));
  comment.resize(std::min(comment.size(), kMaxListedStepBytes));
  return comment;
}

}  // namespace

ShardedScan::ShardedScan(const plan::Scan& scan, std::shared_ptr<const ClusterTable> table)
    : table_(std::move(table)),
      target_(table_->target()),
      context_(scan.context),
      statement_(RemoteStatement::through(target_.name, *context_)),
      shards_(target_.cluster.shards),
      key_(bind_usable_key(*table_, *context_)) {
  if (key_)
    scanned_key_ =
        over_other_columns(key_, [&](const Expression& column) { return find_scanned(scan, column.name()); });
  if (!table_->definition(*context_)->find_column(kShardNumberColumn))
    shard_number_ = find_scanned(scan, kShardNumberColumn);
}

void ShardedScan::choose_shards(const ExpressionPtr& filter) {
  const Settings& settings = context_->settings;
  narrow_by_number(filter);
  if (narrow_by_key(filter, settings.optimize_skip_unused_shards) || !settings.optimize_skip_unused_shards) return;
  const uint64_t forcing_level = target_.sharding_key ? 1 : 2;
  if (settings.force_optimize_skip_unused_shards < forcing_level) return;
  throw Error(
      ErrorCode::QUERY_IS_PROHIBITED,
      "The query cannot skip shards of {}, which force_optimize_skip_unused_shards demands. Compare the columns "
      "of its sharding key with = or IN.",
      target_.name);
}

void ShardedScan::narrow_by_number(const ExpressionPtr& filter) {
  const std::optional<Vector> numbers = filter && shard_number_ ? possible_values(shard_number_, filter) : std::nullopt;
  if (!numbers) return;
  const Vector flat = numbers->flatten();
  std::erase_if(shards_,
                [&](const Shard& shard) { return std::ranges::count(flat.values<uint32_t>(), shard.number) == 0; });
}

// Returns whether the filter names the keys at all.
bool ShardedScan::narrow_by_key(const ExpressionPtr& filter, bool is_vouched_for) {
  const std::optional<Vector> keys = filter && scanned_key_ ? possible_values(scanned_key_, filter) : std::nullopt;
  if (!keys) return false;
  const std::vector<uint32_t> positions = shards_of(*keys, target_.cluster);
  const std::set<uint32_t> owners(positions.begin(), positions.end());
  const auto is_unused = [&](const Shard& shard) { return !owners.contains(shard.number - 1); };
  if (std::ranges::any_of(shards_, is_unused) && (is_vouched_for || is_placed())) std::erase_if(shards_, is_unused);
  return true;
}

bool ShardedScan::keeps_together(const plan::ColumnSet& columns) {
  if (shards_.size() <= 1) return true;
  if (!scanned_key_ || !plan::uses_only(scanned_key_, columns) || !is_placed()) return false;
  relies_on_placement_ = true;
  return true;
}

// A newer row of a sorting key may have another sharding key. Then no shard can be left out, whatever the filter.
ShardedScan::Final ShardedScan::settle_final(const ExpressionPtr& filter) {
  if (context_->settings.optimize_skip_unused_shards) narrow_by_key(filter, true);
  survey();
  if (combining_definition_.empty()) {
    const bool has_answer = is_placed_.has_value();
    if (!table_->clauses().says_final || !has_answer) return {};
    throw Error(ErrorCode::ILLEGAL_FINAL, "{} on the shards has an engine that does not combine rows. Remove FINAL.",
                target_.source);
  }
  const TableSchemaPtr schema = bind_merge_tree(definition_from_text(combining_definition_), {});
  if (target_.cluster.shards.size() == 1) return {schema};
  if (!follows_from_sorting_key(*schema)) {
    shards_ = target_.cluster.shards;
  } else if (shards_.size() <= 1 || is_placed()) {
    relies_on_placement_ = shards_.size() > 1;
    return {schema};
  }
  keeps_deletions_ = true;
  return {schema, true};
}

bool ShardedScan::follows_from_sorting_key(const TableSchema& schema) const {
  const auto find_stored = [&](const Expression& column) -> ExpressionPtr {
    const auto found = std::ranges::find(schema.columns, column.name(), &StoredColumn::name);
    return found == schema.columns.end() ? nullptr : make_column(found - schema.columns.begin(), column.type());
  };
  const ExpressionPtr key = key_ ? over_other_columns(key_, find_stored) : nullptr;
  return key && schema.follows_from_key(key);
}

bool ShardedScan::is_placed() {
  if (!is_placed_) survey();
  return is_placed_.value_or(true);  // If no shard answers, none will be read.
}

void ShardedScan::survey() {
  if (!surveyed_at_) surveyed_at_ = std::chrono::steady_clock::now();
  RemoteStatement statement = statement_;
  statement.sql = "DESCRIBE " + target_.source;
  statement.only_asks = true;
  Gathering gathering{.types = survey_answer_types(), .answers_at_the_end = true};
  for (const Shard& shard : shards_) {
    const Request request{.kind = Request::Kind::survey, .misplaced = key_ ? misplaced_on(shard) : ""};
    gathering.errands.push_back(target_.errand(shard, request, statement));
  }
  const SourcePtr answers = shards::gather(std::move(gathering), table_->service(), context_);
  for (const Chunk& answer : read_all(*answers, context_->execution)) {
    is_placed_ = is_placed_.value_or(true) && answer.columns[0].value(0) != Value(0);
    const Value definition = answer.columns[1].value(0);
    if (!definition.string().empty()) combining_definition_ = definition.string();
  }
}

std::string ShardedScan::misplaced_on(const Shard& shard) const {
  return encode_misplaced(belongs_elsewhere(key_, target_.cluster, shard));
}

std::string ShardedScan::select_for(const plan::Scan& scan, const Shard& shard) const {
  const DefinitionPtr definition = table_->definition(*context_);
  std::vector<std::string> values;
  for (const plan::ScannedColumn& scanned : scan.columns) {
    const std::string& name = scanned.name;
    const bool is_virtual = !definition->find_column(name);
    const std::string fact = is_virtual && name.starts_with(kNodeFactPrefix) ? name.substr(kNodeFactPrefix.size()) : "";
    if ((is_virtual && name == kShardNumberColumn) || fact == "shardNum()") {
      values.push_back(fmt::format("toUInt32({})", shard.number));
    } else if (fact == "shardCount()") {
      values.push_back(fmt::format("toUInt32({})", target_.cluster.shards.size()));
    } else if (!fact.empty()) {
      values.push_back(fact);
    } else {
      values.push_back(backquote(name));
    }
  }
  std::string select = fmt::format("SELECT {} FROM {}{}", values.empty() ? "1" : join(values, ", "), target_.source,
                                   scan.final ? " FINAL" : "");
  if (const auto& sample = table_->clauses().sample) {
    const double rows_of_shard = std::max(2.0, sample->size / static_cast<double>(target_.cluster.shards.size()));
    select += fmt::format(" SAMPLE {} OFFSET {}", sample->size > 1 ? rows_of_shard : sample->size, sample->offset);
  }
  return select;
}

plan::Gather ShardedScan::gather(plan::NodePtr fragment, Expressions columns, Numbering numbering) const {
  plan::Scan& scan = scan_under(*fragment);
  scan.name = hide_secrets(target_.source);
  plan::add_step(fragment, plan::Output{columns});
  EncodedFragment encoded = encode_fragment(*fragment);
  const std::string comment = as_comment(fragment->input());

  Request request{.fragment = std::move(encoded.bytes), .keeps_deletions = keeps_deletions_};
  if (encoded.depends_on_time_zone) request.time_zone = own_time_zone();
  Gathering gathering{
      .types = plan::types_of(columns), .answers_at_the_end = answers_at_the_end(*fragment), .numbering = numbering};
  if (shards_.size() < target_.cluster.shards.size()) gathering.surveyed_at = surveyed_at_;
  for (const Shard& shard : shards_) {
    request.select = select_for(scan, shard);
    if (relies_on_placement_) request.misplaced = misplaced_on(shard);
    gathering.errands.push_back(target_.errand(shard, request, statement_));
    gathering.errands.back().request.statement.sql = request.select + comment;
  }
  return {std::move(columns), std::make_shared<Fragment>(std::move(fragment), std::move(gathering), *table_, context_)};
}

}  // namespace varve::shards
