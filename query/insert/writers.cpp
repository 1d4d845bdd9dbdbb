#include "query/insert/writers.h"

#include <algorithm>

#include "query/engines/merge_tree_base.h"
#include "query/insert/batches.h"
#include "query/insert/forwarder.h"
#include "query/insert/staged_insert.h"
#include "query/views/stand_in.h"

namespace varve {
namespace {

// An INSERT that has more for a table fills parts of a good size by itself.
constexpr size_t kMaxKeptBytes = 32 << 20;

bool is_dropped(const ViewFeed& feed, const CatalogSnapshot& catalog) { return !catalog.find_table(feed.view_id()); }

// CREATE refuses a cycle, but a RENAME can still close one.
void require_new_step(const Upstream& upstream, const TablePtr& table) {
  if (std::ranges::count(upstream.tables, table) > 0) {
    throw Error(ErrorCode::TOO_DEEP_RECURSION, "Its rows lead back to a table that they came from. Drop the view.");
  }
  if (upstream.tables.size() > kMaxViewDepth) {
    throw Error(ErrorCode::TOO_DEEP_RECURSION, "A chain has at most {} materialized views.", kMaxViewDepth);
  }
}

}  // namespace

ViewFeed::ViewFeed(MaterializedView view, Upstream upstream, const QueryContext& context)
    : view_(std::move(view)), upstream_(std::move(upstream)), context_(context) {
  context_.session = nullptr;
  context_.external_tables.clear();
  context_.rights = nullptr;  // The view was held to its author's: see ddl/definition_rights.h.
  context_.functions.database = view_.name.database;
}

ViewFeed::~ViewFeed() = default;

void ViewFeed::push(TablePtr rows) {
  try {
    run_query(std::move(rows));
  } catch (Error& error) {
    error.add_place(view_.title());
    throw;
  }
}

void ViewFeed::run_query(TablePtr rows) {
  const QueryContext reading = with_stand_in(context_, upstream_.tables.back(), std::move(rows));
  SelectResult result = run_select(*view_.definition->query, reading);
  const TablePtr target = target_of(view_, context_);
  ColumnMatch match = match_columns(result.columns, *target->definition(context_));
  if (!writer_) {
    require_new_step(upstream_, target);
    require_local_rows(*target);
    target->before_write(context_);
    writer_ = std::make_unique<TableWriter>(target, std::move(match.in_target), upstream_, context_);
  }
  SelectReader reader(std::move(result), std::move(match.in_result), context_.execution);
  while (true) {
    std::vector<InputChunk> batch = read_batch(reader, context_.execution);
    if (batch.empty()) return;
    writer_->write(std::move(batch));
  }
}

TableWriter::TableWriter(const TablePtr& table, std::vector<size_t> supplied, Upstream upstream,
                         const QueryContext& context)
    : context_(context),
      staged_{.table = table, .attempt = upstream.attempt, .definition = table->definition(context)},
      completer_(staged_.definition, std::move(supplied), context.functions),
      path_(std::move(upstream)) {
  if (const auto* stored = dynamic_cast<const StoredTable*>(table.get())) staged_.table_id = stored->id();
  path_.tables.push_back(table);
  if (!path_.feeds_views) return;
  for (MaterializedView& view : views_of(*table, context)) {
    feeds_.push_back(std::make_unique<ViewFeed>(std::move(view), path_, context));
  }
}

void TableWriter::write(std::vector<InputChunk> batch) {
  const bool is_first = rows_ == 0;
  write_kept_rows(staged_, context_.execution);
  std::vector<uint64_t> first_rows;
  first_rows.reserve(batch.size());
  for (const InputChunk& input : batch) first_rows.push_back(std::exchange(rows_, rows_ + input.chunk.rows));
  std::vector<Chunk> chunks(batch.size());
  context_.execution.for_each(batch.size(), [&](size_t /*worker*/, size_t i) {
    chunks[i] = completer_.complete(std::exchange(batch[i], {}), first_rows[i]);
    bytes_ += chunks[i].byte_size();
  });
  if (!feeds_.empty()) feed_views(chunks);
  const auto* merge_tree = dynamic_cast<const MergeTreeBase*>(staged_.table.get());
  if (merge_tree && is_first && bytes_ <= kMaxKeptBytes) return merge_tree->keep(std::move(chunks), staged_);
  staged_.table->stage(std::move(chunks), staged_, context_);
}

void TableWriter::feed_views(const std::vector<Chunk>& chunks) {
  const TablePtr rows = rows_as_table(*staged_.table, staged_.definition, chunks);
  for (auto feed = feeds_.begin(); feed != feeds_.end();) {
    try {
      (*feed)->push(rows);
      ++feed;
    } catch (const Error&) {
      if (!is_dropped(**feed, *context_.tables.catalog().snapshot())) throw;
      feed = feeds_.erase(feed);
    }
  }
}

std::vector<MaterializedView> TableWriter::unfed_views(const QueryContext& now) const {
  if (rows_ == 0 || !path_.feeds_views) return {};
  std::vector<MaterializedView> views = views_of(*staged_.table, now);
  std::erase_if(
      views, [&](const MaterializedView& view) { return std::ranges::count(feeds_, view.id, &ViewFeed::view_id) > 0; });
  return views;
}

bool TableWriter::has_present_views(const QueryContext& now) const {
  const auto is_gone = [&](const auto& feed) { return is_dropped(*feed, now.snapshot->catalog()); };
  return std::ranges::none_of(feeds_, is_gone) && unfed_views(now).empty();
}

void TableWriter::adopt_present_views(const QueryContext& now) {
  std::erase_if(feeds_, [&](const auto& feed) { return is_dropped(*feed, now.snapshot->catalog()); });
  for (MaterializedView& view : unfed_views(now)) {
    feeds_.push_back(std::make_unique<ViewFeed>(std::move(view), path_, now));
    feeds_.back()->push(staged_as_table(now));
  }
}

TablePtr TableWriter::staged_as_table(const QueryContext& now) {
  write_kept_rows(staged_, now.execution);
  staged_.table->convert_staged(staged_, now);
  if (staged_.parts.empty()) return rows_as_table(*staged_.table, staged_.definition, staged_.chunks);
  std::vector<ActivePart> parts;
  parts.reserve(staged_.parts.size());
  for (const StagedPart& part : staged_.parts) {
    parts.push_back({{part.partition, parts.size(), parts.size(), 0}, part.file});
  }
  return parts_as_table(dynamic_cast<const StoredTable&>(*staged_.table), std::move(parts), now);
}

std::vector<TableWriter*> TableWriter::downstream() const {
  std::vector<TableWriter*> writers;
  for (const std::unique_ptr<ViewFeed>& feed : feeds_) {
    if (feed->writer()) writers.push_back(feed->writer());
  }
  return writers;
}

}  // namespace varve
