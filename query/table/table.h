// query/table/table.h: anything that a statement can read, write or change under a table's name.
//
// One object serves a table from its CREATE to its DROP, whatever it is renamed or altered to; a statement sees it as
// of its context's snapshot. What an engine does not override is refused by name.
//
// Thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/run/source.h"
#include "expr/expression.h"
#include "query/table/context.h"
#include "query/table/definition/definition.h"

namespace varve {

class Committer;
class InsertTokens;
class TopBound;
struct ScanEstimate;
struct StagedRows;

struct WantedColumn {
  ColumnId id = 0;           // What the filter calls it.
  std::string name;          // A stored column or a virtual one.
  bool length_only = false;  // length() of a String as UInt64, Nullable if it is. Needs TableAbilities::string_lengths.
};

struct TableScan {
  // The chunks hold the first `output_columns` of these. Any others are there for the filter or the bound alone.
  std::vector<WantedColumn> columns;
  size_t output_columns = 0;

  ExpressionPtr filter;  // May be null. Exactly the rows where it is true come out.

  // May be null, or be ignored. It is on columns[bound_column], and frees the table to give its rows in any order.
  std::shared_ptr<const TopBound> bound;
  size_t bound_column = 0;
  std::optional<size_t> second_bound_column;

  bool final = false;      // Needs TableAbilities::final.
  ExpressionPtr prewhere;  // May be null. With `final`, only the rows where it is true are combined.
};

struct TableAbilities {
  bool final = false;
  bool string_lengths = false;
  bool follows_inserts = false;  // A materialized view.
  bool deduplicates = false;     // Wants the identity of every INSERT, not only of those with a token.
};

class Table : public std::enable_shared_from_this<Table> {
 public:
  virtual ~Table() = default;

  virtual DefinitionPtr definition(const QueryContext& context) const = 0;
  virtual TableAbilities abilities() const { return {}; }
  virtual Columns virtual_columns() const { return {}; }  // A column of the same name hides one.

  // Reading. A query calls before_read() first; it may wait, throw, or renew the context's snapshot.
  virtual void before_read(QueryContext& /*context*/) {}
  virtual SourcePtr scan(const TableScan& request, const QueryContext& context) const;
  virtual std::optional<uint64_t> row_count(const QueryContext& context) const;  // Exact, without FINAL.
  virtual std::optional<uint64_t> stored_bytes(const QueryContext& context) const;
  virtual std::optional<ScanEstimate> estimate(const TableScan& request, const QueryContext& context) const;

  // Writing, in this order. before_write() may slow the writer down, or throw. stage() takes a batch of rows that have
  // the stored columns of staged.definition, and keeps them where no query looks.
  virtual void before_write(const QueryContext& context);
  virtual void stage(std::vector<Chunk> chunks, StagedRows& staged, const QueryContext& context);
  // An ALTER may have changed a type since the rows were staged. No other does while what admit() gives is kept, unless
  // on another replica: then the committer throws METADATA_MISMATCH, and these two are called again.
  virtual std::shared_ptr<void> admit(const QueryContext& /*context*/) { return nullptr; }
  virtual void convert_staged(StagedRows& /*staged*/, const QueryContext& /*context*/) {}
  virtual Committer* committer() { return nullptr; }  // Null if the journal alone decides.
  virtual InsertTokens* tokens() { return nullptr; }  // Of a table that honours them and has no committer.
  virtual void add_to_commit(const StagedRows& /*staged*/, Transaction& /*transaction*/) {}
  virtual void after_commit(const StagedRows& /*staged*/) {}

  // These commit context.ddl_record together with their effect.
  virtual void alter(std::span<const ast::AlterCommand> commands, const QueryContext& context);
  virtual void truncate(const QueryContext& context);
  virtual void optimize(const ast::Optimize& statement, const QueryContext& context);

  // Where its replicas keep their shared log in the coordinator. Empty unless it is replicated.
  virtual std::string replication_path() const { return {}; }
  virtual void sync_replica(const QueryContext& context);
  virtual void allow_merges(bool /*allowed*/) {}
  virtual void allow_ttl_merges(bool /*allowed*/) {}

  // Called by Tables. These two come before the record that they may add to, and may refuse the statement by throwing.
  virtual void on_create(TableDefinition& /*definition*/, Transaction& /*record*/, const QueryContext& /*context*/) {}
  virtual void on_drop(Transaction& /*record*/, const QueryContext& /*context*/) {}
  virtual void on_failed_drop() {}  // Undoes on_drop(), if the record was not committed.

  // start() follows the CREATE's record or the server's start. stop() follows the DROP's record or precedes the
  // server's end, and returns when no background work is left. It may come without start().
  virtual void start() {}
  virtual void stop() {}

 protected:
  [[noreturn]] void refuse(std::string_view operation, const QueryContext& context) const;
};

}  // namespace varve
