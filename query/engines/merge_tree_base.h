// query/engines/merge_tree_base.h: what plain and replicated MergeTree tables share: reading, staging and merging
// parts. It commits nothing and starts nothing; when parts change is up to the subclass.
#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>

#include "query/engines/running_merges.h"
#include "query/table/engine_registry.h"
#include "storage/part/table_schema.h"

namespace varve {

class InsertQueue;
class TableHold;
struct MergeOptions;
struct ScanRequest;
struct VisiblePart;

// Opens the part. Whoever reads it keeps its files on disk.
VisiblePart make_visible(const ActivePart& active);

class MergeTreeBase : public StoredTable {
 public:
  explicit MergeTreeBase(const TableToOpen& table);  // Throws unless the definition binds.

  TableAbilities abilities() const override;
  Columns virtual_columns() const override;
  SourcePtr scan(const TableScan& request, const QueryContext& context) const override;
  std::optional<uint64_t> row_count(const QueryContext& context) const override;
  std::optional<uint64_t> stored_bytes(const QueryContext& context) const override;
  std::optional<ScanEstimate> estimate(const TableScan& request, const QueryContext& context) const override;

  void before_write(const QueryContext& context) override;  // Waits while there are too many parts.
  void stage(std::vector<Chunk> chunks, StagedRows& staged, const QueryContext& context) override;
  void convert_staged(StagedRows& staged, const QueryContext& context) override;

  // For small INSERTs, in place of stage(). See query/insert/sharing.h.
  void keep(std::vector<Chunk> chunks, StagedRows& staged) const;
  void write_kept(StagedRows& staged, const Execution& execution) const;
  InsertQueue& insert_queue() const { return *insert_queue_; }
  std::chrono::milliseconds backlog_delay() const;

  void alter(std::span<const ast::AlterCommand> commands, const QueryContext& context) override;

  // Waits for its turn. See query/rewrite/hold.h. The table and the context must outlive the hold.
  virtual std::unique_ptr<TableHold> hold(const QueryContext& context) = 0;

  void allow_merges(bool allowed) override { merges_allowed_ = allowed; }
  bool merges_allowed() const { return merges_allowed_; }
  void allow_ttl_merges(bool allowed) override { ttl_merges_allowed_ = allowed; }

  // The TTL time of a merge that is decided on at `now`. Zero while TTL merges are stopped.
  int64_t ttl_time(std::chrono::system_clock::time_point now) const;

  TableSchemaPtr schema_of(const DefinitionPtr& definition) const;  // Binds it only when it has changed.

  // Writes `inputs`, which are neighbours in one partition, as one synced file. Null if no row is left.
  // What expires up to `ttl_time` is left out.
  DataFilePtr merge(const DefinitionPtr& definition, std::span<const ActivePart> inputs, Execution& execution,
                    int64_t ttl_time = 0) const;
  DataFilePtr merge(const TableSchemaPtr& schema, std::span<const ActivePart> inputs, Execution& execution,
                    const MergeOptions& options) const;
  const RunningMerges& running_merges() const { return running_merges_; }

  // The id of the partition that a PARTITION clause names; nothing for PARTITION ALL.
  std::optional<std::string> partition_id(const ast::Partition& partition, const QueryContext& context) const;

 private:
  ScanRequest to_scan_request(const TableScan& request, const QueryContext& context) const;

  const std::shared_ptr<InsertQueue> insert_queue_;
  bool combines_rows_ = false;
  std::atomic<bool> merges_allowed_ = true;
  std::atomic<bool> ttl_merges_allowed_ = true;
  mutable RunningMerges running_merges_;
  mutable std::mutex schema_mutex_;
  mutable DefinitionPtr bound_definition_;
  mutable TableSchemaPtr schema_;
};

}  // namespace varve
