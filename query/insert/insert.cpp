#include "query/insert/insert.h"

#include <algorithm>

#include "core/log.h"
#include "core/memory/budget.h"
#include "core/text/strings.h"
#include "query/insert/identity.h"
#include "query/insert/row_completer.h"
#include "query/select.h"
#include "query/table/committer.h"
#include "query/table/insert_tokens.h"
#include "query/table/tables.h"
#include "sql/ast/statement.h"
#include "sql/printer.h"

namespace varve {
namespace {

// A batch becomes one part in each of its partitions. Larger ones mean fewer merges, and more memory.
constexpr size_t kMaxBatchRows = 4 << 20;
constexpr size_t kMaxBatchBytes = 256 << 20;
constexpr size_t kMinBatchBytes = 4 << 20;

// Gives the rows of an INSERT SELECT as a format gives those of its data, but in the query's own types.
class SelectReader final : public FormatReader {
 public:
  SelectReader(const ast::Query& query, const Columns& targets, const QueryContext& context)
      : result_(checked(run_select(query, context), targets)), reader_(*result_.rows, context.execution) {}

  std::optional<InputChunk> next() override {
    std::optional<Chunk> chunk = reader_.next();
    if (!chunk) return std::nullopt;
    return InputChunk{.chunk = std::move(*chunk)};
  }

 private:
  static SelectResult checked(SelectResult result, const Columns& targets) {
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
    return result;
  }

  SelectResult result_;
  OrderedReader reader_;
};

// Empty at the end. Strings may keep far more memory alive than they show, so the budget's growth counts too.
std::vector<InputChunk> read_batch(FormatReader& reader, const Execution& execution) {
  const std::shared_ptr<MemoryBudget>& budget = MemoryBudget::current();
  const size_t used_before = budget ? budget->used() : 0;
  const size_t limit = budget ? std::clamp(budget->available() / 8, kMinBatchBytes, kMaxBatchBytes) : kMaxBatchBytes;
  const auto holds_too_much = [&] { return budget && budget->used() > used_before + limit; };

  std::vector<InputChunk> batch;
  for (size_t rows = 0, bytes = 0; rows < kMaxBatchRows && bytes < limit;) {
    execution.check();
    std::optional<InputChunk> input = reader.next();
    if (!input) break;
    rows += input->chunk.rows;
    bytes += input->chunk.byte_size();
    batch.push_back(std::move(*input));
    if (holds_too_much()) break;
  }
  return batch;
}

// Stages batches of supplied rows in one table.
class TableWriter {
 public:
  TableWriter(const TablePtr& table, const ast::Expressions& listed, RandomId attempt, const QueryContext& context)
      : context_(context),
        staged_{.table = table, .attempt = attempt, .definition = table->definition(context)},
        supplied_(resolve_insert_columns(*staged_.definition, listed)),
        completer_(staged_.definition, supplied_, context.functions) {
    if (const auto* stored = dynamic_cast<const StoredTable*>(table.get())) staged_.table_id = stored->id();
  }

  Columns supplied_columns() const {
    Columns columns;
    for (const size_t position : supplied_) columns.push_back({column(position).name, column(position).type});
    return columns;
  }

  std::vector<bool> supplied_have_defaults() const {
    std::vector<bool> have;
    have.reserve(supplied_.size());
    for (const size_t position : supplied_) have.push_back(column(position).default_value != nullptr);
    return have;
  }

  void write(std::vector<InputChunk> batch) {
    std::vector<uint64_t> first_rows;
    first_rows.reserve(batch.size());
    for (const InputChunk& input : batch) first_rows.push_back(std::exchange(rows_, rows_ + input.chunk.rows));
    std::vector<Chunk> chunks(batch.size());
    context_.execution.for_each(batch.size(), [&](size_t /*worker*/, size_t i) {
      chunks[i] = completer_.complete(std::exchange(batch[i], {}), first_rows[i]);
      bytes_ += chunks[i].byte_size();
    });
    staged_.table->stage(std::move(chunks), staged_, context_);
  }

  uint64_t rows() const { return rows_; }
  uint64_t bytes() const { return bytes_; }
  StagedRows finish() { return std::move(staged_); }

 private:
  const TableColumn& column(size_t position) const { return staged_.definition->columns[position]; }

  const QueryContext& context_;
  StagedRows staged_;
  const std::vector<size_t> supplied_;
  const RowCompleter completer_;
  uint64_t rows_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
};

std::unique_ptr<FormatReader> open_rows(const ast::Insert& insert, InputStream& data, const TableWriter& writer,
                                        const QueryContext& context, const QueryParameters* parameters) {
  if (insert.select) return std::make_unique<SelectReader>(*insert.select, writer.supplied_columns(), context);
  return find_input_format(insert.format)
      .make_reader({data, writer.supplied_columns(), writer.supplied_have_defaults(), context.settings,
                    context.execution, context.functions, parameters});
}

// With its data's hash still to come, unless it is an INSERT SELECT, whose rows may differ from one try to the next.
std::optional<InsertIdentity> begin_identity(const ast::Insert& insert, Table& table, const QueryContext& context) {
  const std::string& token = context.settings.insert_deduplication_token;
  if (!context.settings.insert_deduplicate) return std::nullopt;
  if (token.empty()) {
    return table.abilities().deduplicates && !insert.select ? std::optional(InsertIdentity{}) : std::nullopt;
  }
  if (!table.tokens() && !table.committer()) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "insert_deduplication_token needs a MergeTree table, not the engine {}.",
                table.definition(context)->engine.name);
  }
  return InsertIdentity{.data = insert.select ? identity_of_text(to_sql(*insert.select)) : "",
                        .token = identity_of_text(token)};
}

CommitOutcome commit(StagedInsert insert, const QueryContext& context) {
  for (const StagedRows& staged : insert.tables) {
    if (Committer* committer = staged.table->committer()) return committer->commit(std::move(insert), context);
  }
  Transaction record;
  for (const StagedRows& staged : insert.tables) staged.table->add_to_commit(staged, record);
  if (insert.identity) {
    if (!insert.tables[0].table->tokens()->commit_once(*insert.identity, std::move(record)))
      return {.deduplicated = true};
  } else if (!record.empty()) {
    context.tables.catalog().commit(record);
  }
  for (const StagedRows& staged : insert.tables) staged.table->after_commit(staged);
  return {};
}

}  // namespace

InsertResult run_insert(const ast::Insert& insert, InputStream& data, QueryContext& context,
                        const QueryParameters* parameters) {
  if (insert.function) throw Error(ErrorCode::NOT_IMPLEMENTED, "INSERT INTO FUNCTION is not implemented.");
  const TablePtr table = context.table(insert.table);
  table->before_write(context);
  StagedInsert staged{.attempt = RandomId::generate(), .identity = begin_identity(insert, *table, context)};
  TableWriter writer(table, insert.columns, staged.attempt, context);
  std::optional<RowsIdentity> supplied;
  if (staged.identity && !insert.select) supplied.emplace(writer.supplied_columns());

  const std::unique_ptr<FormatReader> reader = open_rows(insert, data, writer, context, parameters);
  while (true) {
    std::vector<InputChunk> batch = read_batch(*reader, context.execution);
    if (batch.empty()) break;
    if (supplied) supplied->add(batch, context.execution);
    writer.write(std::move(batch));
  }
  if (writer.rows() == 0) return {};
  if (supplied) staged.identity->data = supplied->finish();
  staged.tables.push_back(writer.finish());

  context.execution.check();
  const CommitOutcome outcome = commit(std::move(staged), context);
  if (outcome.deduplicated) {
    const QualifiedName name{context.database_of(insert.table), insert.table.table};
    log::info("An INSERT of {} rows into {} repeats an earlier one, so it stored nothing.", writer.rows(), name.text());
    return {.copies = outcome.copies, .deduplicated = true};
  }
  context.execution.progress().written_rows += writer.rows();
  context.execution.progress().written_bytes += writer.bytes();
  return {.rows = writer.rows(), .copies = outcome.copies};
}

}  // namespace varve
