#include "query/insert/insert.h"

#include <algorithm>

#include "core/counters.h"
#include "core/log.h"
#include "core/text/strings.h"
#include "query/files/file_call.h"
#include "query/files/file_insert.h"
#include "query/insert/batches.h"
#include "query/insert/commit.h"
#include "query/insert/forwarder.h"
#include "query/insert/identity.h"
#include "query/insert/writers.h"
#include "query/table/broken_table.h"
#include "query/table/lasting_token.h"
#include "sql/ast/statement.h"
#include "sql/printer.h"

namespace varve {
namespace {

std::unique_ptr<FormatReader> open_select(const ast::Query& query, const Columns& targets,
                                          const QueryContext& context) {
  SelectResult result = run_select(query, context);
  if (result.columns.size() != targets.size()) {
    throw Error(ErrorCode::NUMBER_OF_COLUMNS_DOESNT_MATCH, "The SELECT gives {} columns, but the INSERT takes {}.",
                result.columns.size(), targets.size());
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    try {
      require_castable(result.columns[i].type, targets[i].type);
    } catch (Error& error) {
      error.add_place("Column " + backquote_if_needed(targets[i].name));
      throw;
    }
  }
  return std::make_unique<SelectReader>(std::move(result), std::vector<size_t>(), context.execution);
}

std::unique_ptr<FormatReader> open_rows(const ast::Insert& insert, InputStream& data, const TableDefinition& definition,
                                        const std::vector<size_t>& supplied, const QueryContext& context,
                                        const QueryParameters* parameters) {
  const Columns columns = columns_at(definition, supplied);
  if (insert.select) return open_select(*insert.select, columns, context);
  std::vector<bool> have_defaults;
  have_defaults.reserve(supplied.size());
  for (const size_t position : supplied) have_defaults.push_back(definition.columns[position].default_value != nullptr);
  return find_input_format(insert.format)
      .make_reader({data, columns, have_defaults, context.settings, context.execution, context.functions, parameters,
                    /*file=*/nullptr, temporary_folder(context)});
}

// With its data's hash still to come, unless it is an INSERT SELECT, whose rows may differ from one try to the next.
std::optional<InsertIdentity> begin_identity(const ast::Insert& insert, const TablePtr& table,
                                             const QueryContext& context) {
  const std::string& token = context.settings.insert_deduplication_token;
  if (!context.settings.insert_deduplicate) return std::nullopt;
  if (token.empty()) {
    const bool deduplicates = table->abilities().deduplicates || as_forwarder(table.get());
    return deduplicates && !insert.select ? std::optional(InsertIdentity{}) : std::nullopt;
  }
  if (!as_forwarder(table.get())) require_token_keeper(table, context);
  const std::string hash = identity_of_text(token);
  return InsertIdentity{.data = insert.select ? identity_of_text(to_sql(*insert.select)) : "",
                        .token = token.starts_with(kLastingTokenPrefix) ? with_lasting_mark(hash) : hash};
}

InsertResult store(const ast::Insert& insert, const TablePtr& table, const std::vector<size_t>& supplied,
                   FormatReader& rows, std::optional<InsertIdentity> identity, const QueryContext& context) {
  TableWriter writer(table, supplied, {}, context);
  std::optional<RowsIdentity> values;
  if (identity && !insert.select) values.emplace(columns_at(*table->definition(context), supplied));
  while (true) {
    std::vector<InputChunk> batch = read_batch(rows, context.execution);
    if (batch.empty()) break;
    if (values) values->add(batch, context.execution);
    writer.write(std::move(batch));
  }
  if (writer.rows() == 0) return {};
  if (values) identity->data = values->finish();

  const CommitOutcome outcome = commit_writers(writer, {.identity = std::move(identity)}, context);
  if (!outcome.deduplicated) return {.rows = writer.rows(), .copies = outcome.copies};
  const QualifiedName name{context.database_of(insert.table), insert.table.table};
  counters::add(counters::Event::deduplicated_inserts);
  log::info("An INSERT of {} rows into {} repeats an earlier one, so it stored nothing.", writer.rows(), name.text());
  return {.copies = outcome.copies, .deduplicated = true};
}

}  // namespace

// A table such as a Null one leaves that to the target of one of its views.
void require_token_keeper(const TablePtr& table, const QueryContext& context) {
  const auto keeps = [](const TablePtr& keeper) { return keeper->tokens() || keeper->committer(); };
  const auto fills_keeper = [&](const MaterializedView& view) { return keeps(target_of(view, context)); };
  if (keeps(table) || std::ranges::any_of(views_of(*table, context), fills_keeper)) return;
  throw Error(ErrorCode::NOT_IMPLEMENTED, "insert_deduplication_token needs a MergeTree table, not the engine {}.",
              table->definition(context)->engine.name);
}

InsertResult run_insert(const ast::Insert& insert, InputStream& data, QueryContext& context,
                        const QueryParameters* parameters) {
  if (insert.function) return {.rows = insert_into_file(insert, data, context, parameters)};
  const TablePtr table = storage_of(context.table(insert.table), context);
  require_loaded(*table, context);
  const InsertForwarder* forwarder = as_forwarder(table.get());
  if (!forwarder) table->before_write(context);
  std::optional<InsertIdentity> identity = begin_identity(insert, table, context);
  const DefinitionPtr definition = table->definition(context);
  const std::vector<size_t> supplied = resolve_insert_columns(*definition, insert.columns);
  const std::unique_ptr<FormatReader> rows = open_rows(insert, data, *definition, supplied, context, parameters);
  if (!forwarder) return store(insert, table, supplied, *rows, std::move(identity), context);
  if (!views_of(*table, context).empty()) require_local_rows(*table);  // A RENAME may have put it under a view.
  return forwarder->forward({definition, supplied, *rows, insert.select != nullptr, std::move(identity)}, context);
}

}  // namespace varve
