#include "query/engines/merge_tree_base.h"

#include <algorithm>
#include <map>
#include <thread>

#include "core/counters.h"
#include "core/text/strings.h"
#include "query/engines/followed_rows.h"
#include "query/engines/merge_selection.h"
#include "query/engines/merge_tree_schema.h"
#include "query/engines/partition_clause.h"
#include "query/engines/scan_request.h"
#include "query/insert/insert_queue.h"
#include "query/operators/shapes/throttle.h"
#include "query/rewrite/alter_parts.h"
#include "query/table/committer.h"
#include "storage/catalog/origin.h"
#include "storage/merge/merge.h"
#include "storage/merge/write_parts.h"

namespace varve {
namespace {

std::vector<VisiblePart> make_all_visible(std::span<const ActivePart> parts) {
  std::vector<VisiblePart> visible;
  visible.reserve(parts.size());
  for (const ActivePart& part : parts) visible.push_back(make_visible(part));
  return visible;
}

uint64_t sum_over_footers(const TableState& state, uint64_t PartFooter::* field) {
  uint64_t sum = 0;
  for (const ActivePart& part : state.parts) sum += part.file->part()->footer().*field;
  return sum;
}

std::span<const ActivePart> fullest_partition(std::span<const ActivePart> parts) {
  std::span<const ActivePart> fullest;
  for (size_t i = 0, first = 0; i < parts.size(); ++i) {
    if (parts[i].name.partition != parts[first].name.partition) first = i;
    if (i - first + 1 > fullest.size()) fullest = parts.subspan(first, i - first + 1);
  }
  return fullest;
}

bool is_smaller(const ActivePart& part, uint64_t bytes) {
  try {
    return part.file->part()->footer().file_bytes < bytes;
  } catch (const Error&) {
    return false;  // No merge will take it, so there is nothing to wait for.
  }
}

// Hands out files to a part writer. Those that are not claimed afterwards are removed.
class NewFiles {
 public:
  NewFiles(const Catalog& catalog, std::string origin, uint64_t max_unsynced_bytes = 0)
      : target_{catalog.files(), [this, &catalog] { return add(catalog.new_file()); }, std::move(origin),
                max_unsynced_bytes} {}
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;

  const PartTarget& target() const { return target_; }

  DataFilePtr claim(const Part& part) const {
    const DataFilePtr& file = by_path_.at(part.path());
    if (part.footer().file_bytes <= target_.max_unsynced_bytes) file->leave_unsynced();
    return file;
  }

 private:
  std::string add(const DataFilePtr& file) { return by_path_.emplace(file->path(), file).first->first; }

  std::map<std::string, DataFilePtr> by_path_;
  const PartTarget target_;
};

}  // namespace

VisiblePart make_visible(const ActivePart& active) {
  const auto both = std::make_shared<std::pair<DataFilePtr, PartPtr>>(active.file, nullptr);
  try {
    both->second = active.file->part();
  } catch (Error& error) {
    error.add_place("Part " + active.name.text());
    throw;
  }
  return {PartPtr(both, both->second.get()), active.name.text()};
}

MergeTreeBase::MergeTreeBase(const TableToOpen& table)
    : StoredTable(table.catalog, table.id), insert_queue_(std::make_shared<InsertQueue>()) {
  combines_rows_ = bind_merge_tree(table.definition, table.id)->combining.kind != CombiningPolicy::Kind::keep_all;
}

TableAbilities MergeTreeBase::abilities() const { return {.final = combines_rows_, .string_lengths = true}; }

Columns MergeTreeBase::virtual_columns() const {
  const Type name = Type(TypeId::string).low_cardinality();
  return {{std::string(kPartColumn), name}, {std::string(kPartitionIdColumn), name}};
}

TableSchemaPtr MergeTreeBase::schema_of(const DefinitionPtr& definition) const {
  const std::lock_guard lock(schema_mutex_);
  if (bound_definition_ != definition) {
    schema_ = bind_merge_tree(*definition, id());
    bound_definition_ = definition;
  }
  return schema_;
}

ScanRequest MergeTreeBase::to_scan_request(const TableScan& request, const QueryContext& context) const {
  const TableStatePtr seen = state(context);
  return make_scan_request(request, schema_of(definition_of(*seen)), seen->parts);
}

SourcePtr MergeTreeBase::scan(const TableScan& request, const QueryContext& context) const {
  SourcePtr rows = make_scan(to_scan_request(request, context), context.execution);
  const size_t threads = request.final ? context.settings.max_final_threads : 0;
  return threads > 0 ? make_throttle(std::move(rows), threads) : std::move(rows);
}

std::optional<ScanEstimate> MergeTreeBase::estimate(const TableScan& request, const QueryContext& context) const {
  return estimate_scan(to_scan_request(request, context));
}

std::optional<uint64_t> MergeTreeBase::row_count(const QueryContext& context) const {
  const TableStatePtr seen = state(context);
  return sum_over_footers(*seen, &PartFooter::rows) - sum_over_footers(*seen, &PartFooter::deleted_rows);
}

std::optional<uint64_t> MergeTreeBase::stored_bytes(const QueryContext& context) const {
  return sum_over_footers(*state(context), &PartFooter::file_bytes);
}

void MergeTreeBase::before_write(const QueryContext& context) {
  require_not_followed(*definition(context));
  if (!merges_allowed()) return;
  const std::chrono::milliseconds delay = insert_delay(fullest_partition(state(context)->parts).size());
  if (delay.count() == 0) return;
  counters::add(counters::Event::delayed_inserts);
  std::this_thread::sleep_for(delay);
}

void MergeTreeBase::stage(std::vector<Chunk> chunks, StagedRows& staged, const QueryContext& context) {
  const uint64_t next_block = current_state()->next_block;  // Also ends a long INSERT early if its table is gone.
  NewFiles files(catalog(), insert_origin(staged.attempt, next_block));
  const TableSchemaPtr schema = schema_of(staged.definition);
  for (const PartPtr& part : write_parts(*schema, std::move(chunks), files.target(), context.execution)) {
    staged.parts.push_back({part->footer().partition.id, files.claim(*part)});
  }
}

void MergeTreeBase::keep(std::vector<Chunk> chunks, StagedRows& staged) const {
  staged.kept = split_by_partition(*schema_of(staged.definition), std::move(chunks));
}

void MergeTreeBase::write_kept(StagedRows& staged, const Execution& execution) const {
  std::set<std::string_view> partitions;
  for (const PartitionRows& slice : staged.kept) partitions.insert(slice.partition.id);
  const bool are_few = partitions.size() <= DataFile::kMaxUnsyncedFiles;
  NewFiles files(catalog(), insert_origin(staged.attempt, current_state()->next_block),
                 are_few ? DataFile::kMaxUnsyncedBytes : 0);
  const TableSchemaPtr schema = schema_of(staged.definition);
  for (const PartPtr& part : write_slices(*schema, std::exchange(staged.kept, {}), files.target(), execution)) {
    staged.parts.push_back({part->footer().partition.id, files.claim(*part)});
  }
}

std::chrono::milliseconds MergeTreeBase::backlog_delay() const {
  const TableStatePtr state = current_state();
  const std::span<const ActivePart> parts = fullest_partition(state->parts);
  if (!merges_allowed() || parts.size() <= kFreeSmallParts) return {};
  const uint64_t mergeable = schema_of(definition_of(*state))->merging.max_result_bytes / kMaxMergeInputs;
  const uint64_t small = std::min(kSmallPartBytes, mergeable);
  return group_delay(std::ranges::count_if(parts, [&](const ActivePart& part) { return is_smaller(part, small); }));
}

// Kept rows have the columns of their definition, so after any ALTER they can share with no others.
void MergeTreeBase::convert_staged(StagedRows& staged, const QueryContext& context) {
  const DefinitionPtr now = definition_of(*current_state());
  if (staged.definition->version != now->version) write_kept(staged, context.execution);
  convert_staged_parts(*this, staged, now, context);
}

void MergeTreeBase::alter(std::span<const ast::AlterCommand> commands, const QueryContext& context) {
  alter_parts(*this, commands, context);
}

int64_t MergeTreeBase::ttl_time(std::chrono::system_clock::time_point now) const {
  return ttl_merges_allowed_ ? std::chrono::system_clock::to_time_t(now) : 0;
}

DataFilePtr MergeTreeBase::merge(const DefinitionPtr& definition, std::span<const ActivePart> inputs,
                                 Execution& execution, int64_t ttl_time) const {
  return merge(schema_of(definition), inputs, execution, {.ttl_time = ttl_time});
}

DataFilePtr MergeTreeBase::merge(const TableSchemaPtr& schema, std::span<const ActivePart> inputs, Execution& execution,
                                 const MergeOptions& options) const {
  counters::add(counters::Event::merges);
  const counters::InProgress running(counters::Gauge::running_merges);
  const RunningMerges::Listing listing(running_merges_, inputs, execution.progress());
  NewFiles files(catalog(), merge_origin(inputs));
  const PartPtr part = merge_parts(schema, make_all_visible(inputs), files.target(), execution, options);
  return part ? files.claim(*part) : nullptr;
}

std::optional<std::string> MergeTreeBase::partition_id(const ast::Partition& partition,
                                                       const QueryContext& context) const {
  return partition_id_of(partition, *schema_of(definition(context)), context.functions);
}

}  // namespace varve
