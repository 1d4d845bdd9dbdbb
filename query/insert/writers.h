// query/insert/writers.h: the tree through which an INSERT's rows flow. A TableWriter stages rows in one table and
// gives them to a ViewFeed for each of its materialized views, and a feed has a writer for the view's target.
//
// Each batch goes through the whole tree before the next is read. Nothing here commits. For one thread.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "query/insert/row_completer.h"
#include "query/table/committer.h"
#include "query/views/materialized_view.h"

namespace varve {

class TableWriter;

// Where rows come from.
struct Upstream {
  RandomId attempt = RandomId::generate();
  std::vector<TablePtr> tables;  // That they have passed, in order.
  bool feeds_views = true;       // False for rows that the views have seen on another shard.
};

class ViewFeed {
 public:
  // The view's source is the last table of `upstream`. The view need not be in the catalog.
  ViewFeed(MaterializedView view, Upstream upstream, const QueryContext& context);
  ~ViewFeed();

  // Runs the view's query with `rows` in place of its source.
  void push(TablePtr rows);

  TableId view_id() const { return view_.id; }
  TableWriter* writer() const { return writer_.get(); }  // Null until the first push.

 private:
  void run_query(TablePtr rows);

  const MaterializedView view_;
  const Upstream upstream_;
  QueryContext context_;
  std::unique_ptr<TableWriter> writer_;
};

class TableWriter {
 public:
  // `supplied` are positions in the table's definition. `context` must outlive the writer.
  TableWriter(const TablePtr& table, std::vector<size_t> supplied, Upstream upstream, const QueryContext& context);

  void write(std::vector<InputChunk> batch);

  // After the last write. Forgets the views that were dropped since the statement began, and runs those that are new
  // over all that was staged.
  bool has_present_views(const QueryContext& now) const;
  void adopt_present_views(const QueryContext& now);

  std::vector<TableWriter*> downstream() const;  // The writers of its own views.

  uint64_t rows() const { return rows_; }
  uint64_t bytes() const { return bytes_; }
  StagedRows& staged() { return staged_; }

 private:
  void feed_views(const std::vector<Chunk>& chunks);
  std::vector<MaterializedView> unfed_views(const QueryContext& now) const;
  TablePtr staged_as_table(const QueryContext& now);

  const QueryContext& context_;
  StagedRows staged_;
  const RowCompleter completer_;
  Upstream path_;  // Ends with this table.
  std::vector<std::unique_ptr<ViewFeed>> feeds_;
  uint64_t rows_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
};

}  // namespace varve
