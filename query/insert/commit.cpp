#include "query/insert/commit.h"

#include <algorithm>
#include <thread>

#include "query/insert/identity.h"
#include "query/insert/sharing.h"
#include "query/insert/staged_insert.h"
#include "query/insert/writers.h"

namespace varve {
namespace {

using namespace std::chrono_literals;
using Writers = std::vector<TableWriter*>;

constexpr auto kRetryPause = 10ms;
constexpr std::chrono::milliseconds kListedViewPatience = 60s;

// Returns them all, each before those that it feeds.
Writers adopt_present_views(TableWriter& root, const QueryContext& now) {
  Writers writers{&root};
  for (size_t i = 0; i < writers.size(); ++i) {
    writers[i]->adopt_present_views(now);
    std::ranges::copy(writers[i]->downstream(), std::back_inserter(writers));
  }
  return writers;
}

// Each once, and in one order for all statements, so that they cannot wait for one another.
std::set<Table*> tables_of(const Writers& writers) {
  std::set<Table*> tables;
  for (TableWriter* writer : writers) tables.insert(writer->staged().table.get());
  return tables;
}

// A detached view counts too, since its user wants the INSERTs to go on without it.
std::set<std::string> present_listings(const QueryContext& now) {
  std::set<std::string> listings;
  for (const NamedTable& named : now.snapshot->materialized_views()) {
    listings.insert(to_materialized_view(*named.table, now).listing_key());
  }
  return listings;
}

// Puts first the table that decides: a replicated one, or else one that can keep a token. The same INSERT chooses the
// same table again. A token means something only for the table that was named, so it is told apart in any other.
void choose_first_table(StagedInsert& insert, const QueryContext& now) {
  auto first = std::ranges::find_if(insert.tables, needs_committer);
  if (first == insert.tables.end()) {
    first = std::ranges::find_if(insert.tables, [](const StagedRows& rows) { return rows.table->tokens(); });
  }
  if (first == insert.tables.begin()) return;
  if (first == insert.tables.end() || (insert.identity && insert.identity->token.empty())) insert.identity.reset();
  if (insert.identity) {
    const TableStatePtr named = dynamic_cast<const StoredTable&>(*insert.tables[0].table).state(now);
    insert.identity->token = scoped_token(insert.identity->token, QualifiedName{named->database, named->name}.text());
  }
  if (first != insert.tables.end()) std::iter_swap(insert.tables.begin(), first);
}

// Several views may fill one table.
StagedInsert gather(const Writers& writers, const CommitOptions& options, const QueryContext& now) {
  StagedInsert insert{.attempt = writers[0]->staged().attempt, .identity = options.identity};
  for (TableWriter* writer : writers) add_rows(insert, writer->staged());
  choose_first_table(insert, now);
  if (needs_committer(insert.tables[0])) insert.listings = present_listings(now);
  return insert;
}

CommitOutcome commit_alone(const Writers& writers, const CommitOptions& options, const QueryContext& now) {
  for (TableWriter* writer : writers) write_kept_rows(writer->staged(), now.execution);
  now.execution.check();
  const StagedInsert insert = gather(writers, options, now);
  const auto is_replicated = [](const StagedRows& rows) { return rows.table->committer() != nullptr; };
  if (options.before_replicated_commit && std::ranges::any_of(insert.tables, is_replicated))
    options.before_replicated_commit();
  return commit_parts(insert, now, options.commit_record);
}

CommitOutcome commit_staged(const Writers& writers, const CommitOptions& options, QueryContext& now) {
  std::vector<std::shared_ptr<void>> admissions;
  for (Table* table : tables_of(writers)) admissions.push_back(table->admit(now));
  for (TableWriter* writer : writers) writer->staged().table->convert_staged(writer->staged(), now);
  now.execution.check();

  const auto alone = [&] { return commit_alone(writers, options, now); };
  const bool commits_more = options.commit_record || now.ddl_coordination.has_value();
  CommitOutcome outcome = commits_more ? alone() : commit_in_company(gather(writers, options, now), alone, now);
  if (outcome.deduplicated) return outcome;
  for (const TableWriter* writer : writers) {
    now.execution.progress().written_rows += writer->rows();
    now.execution.progress().written_bytes += writer->bytes();
  }
  return outcome;
}

// Nothing if the views have changed again.
std::optional<CommitOutcome> try_commit(TableWriter& root, const CommitOptions& options, QueryContext& now) {
  now.renew_snapshot();
  const Writers writers = adopt_present_views(root, now);
  const std::set<Table*> tables = tables_of(writers);
  const ViewGate::Guard entered = now.tables.view_gate().enter({tables.begin(), tables.end()}, now.execution);
  now.renew_snapshot();
  const auto is_ready = [&](const TableWriter* writer) { return writer->has_present_views(now); };
  if (!std::ranges::all_of(writers, is_ready)) return std::nullopt;
  return commit_staged(writers, options, now);
}

}  // namespace

CommitOutcome commit_writers(TableWriter& root, const CommitOptions& options, const QueryContext& context) {
  QueryContext now = context;
  const auto patience = std::min(kListedViewPatience, context.settings.receive_timeout);
  std::optional<std::chrono::steady_clock::time_point> first_refusal;
  while (true) {
    try {
      if (const std::optional<CommitOutcome> outcome = try_commit(root, options, now)) return *outcome;
    } catch (const Error& error) {
      // Another replica has changed a schema or created a view, and this one is about to follow.
      if (error.code() != ErrorCode::METADATA_MISMATCH) throw;
      if (!first_refusal) first_refusal = std::chrono::steady_clock::now();
      if (std::chrono::steady_clock::now() - *first_refusal > patience) throw;
      std::this_thread::sleep_for(kRetryPause);
    }
    context.execution.check();
  }
}

}  // namespace varve
