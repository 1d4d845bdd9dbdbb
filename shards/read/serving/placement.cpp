#include "shards/read/serving/placement.h"

#include "query/engines/merge_tree_base.h"
#include "query/engines/scan_request.h"
#include "shards/read/wire/expression_codec.h"

namespace varve::shards {
namespace {

constexpr size_t kMostQuestions = 4096;

// Throws unless the table stores the condition's columns, with the same types.
TableScan scan_for(const std::string& misplaced, const TableDefinition& definition, const FunctionContext& context) {
  TableScan scan;
  ByteReader in(misplaced);
  scan.filter = ExpressionReader(in, context, [&](const Type& type, const std::string& name) {
                  const TableColumn& column = definition.column(name);
                  if (!column.is_stored() || column.type != type)
                    throw Error(ErrorCode::TYPE_MISMATCH, "The table does not store {} as {}.", name, type.name());
                  scan.columns.push_back({column.id, name});
                  return make_column(column.id, type, name);
                }).read();
  return scan;
}

// It has an execution of its own, so that these rows do not count among those that the query read.
bool has_no_row(ScanRequest request, const Execution& statement) {
  Execution execution(statement.pool(), statement.workers());
  const SourcePtr rows = make_scan(std::move(request), execution);
  return !OrderedReader(*rows, execution).next();
}

}  // namespace

std::string encode_misplaced(const ExpressionPtr& condition) {
  std::string bytes;
  ByteWriter out(bytes);
  ExpressionWriter(out, ExpressionWriter::Labels::kept).write(condition);
  return bytes;
}

bool PlacementRecord::has_no_misplaced_row(const Table& table, const std::string& misplaced,
                                           const QueryContext& context) try {
  const auto* merge_tree = dynamic_cast<const MergeTreeBase*>(&table);
  if (!merge_tree) return false;
  const TableStatePtr state = merge_tree->state(context);
  const DefinitionPtr definition = merge_tree->definition_of(*state);
  const Question question{state->id, misplaced};

  Verdicts known = recall(question);
  if (known.definition_version != definition->version) known.is_placed.clear();
  Verdicts present{definition->version};
  std::vector<ActivePart> unread;
  bool are_all_placed = true;
  for (const ActivePart& part : state->parts) {
    const auto verdict = known.is_placed.find(part.file->id());
    if (verdict == known.is_placed.end()) {
      unread.push_back(part);
    } else {
      are_all_placed &= verdict->second;
      present.is_placed.insert(*verdict);
    }
  }
  if (unread.empty() || !are_all_placed) return are_all_placed;

  const TableScan scan = scan_for(misplaced, *definition, context.functions);
  for (size_t i = 0; i < unread.size() && are_all_placed && !context.execution.is_cancelled(); ++i) {
    are_all_placed =
        has_no_row(make_scan_request(scan, merge_tree->schema_of(definition), {&unread[i], 1}), context.execution);
    present.is_placed[unread[i].file->id()] = are_all_placed;
  }
  remember(question, std::move(present));
  context.execution.check();
  return are_all_placed;
} catch (const Error&) {
  context.execution.check();
  return false;  // The key cannot be computed from what is stored here. The query itself may not need it.
}

PlacementRecord::Verdicts PlacementRecord::recall(const Question& question) {
  const std::lock_guard lock(mutex_);
  const auto found = verdicts_.find(question);
  return found == verdicts_.end() ? Verdicts() : found->second;
}

// Dropped tables and old weights leave questions that nobody asks again.
void PlacementRecord::remember(const Question& question, Verdicts verdicts) {
  const std::lock_guard lock(mutex_);
  if (verdicts_.size() >= kMostQuestions) verdicts_.clear();
  verdicts_[question] = std::move(verdicts);
}

}  // namespace varve::shards
