#include "query/repair/restore_tables.h"

#include <algorithm>

#include "query/repair/stray_parts.h"
#include "query/rewrite/insert_gate.h"
#include "query/table/committer.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"
#include "storage/part/part.h"

namespace varve {
namespace {

constexpr const char* kRecoveredDatabase = "recovered";

bool is_replicated(const TableDefinition& definition) { return definition.engine.name.starts_with("Replicated"); }

TableDefinition definition_without_columns(const QueryContext& context) {
  const ast::Statement create = parse_statement("CREATE TABLE _ (_ UInt8) ENGINE = MergeTree ORDER BY tuple()");
  TableDefinition definition = define_table(*create.as<ast::CreateTable>(), context.functions);
  definition.columns.clear();
  definition.next_column_id = 0;
  return definition;
}

class TableRestorer {
 public:
  explicit TableRestorer(QueryContext& context)
      : context_(context), catalog_(context.tables.catalog()), lost_(LostJournal::find(catalog_)) {}

  std::vector<RestoredTable> run() {
    for (const auto& [id, found] : assemble_strays(readable_strays(), lost_.value_or(LostJournal()))) {
      context_.execution.check();
      if (!found.parts.empty() || found.unplaced_overlays > 0) restore(id, found);
    }
    commit();
    for (const auto& [state, parts] : placements_) {
      if (const TablePtr table = context_.tables.snapshot()->find({state->database, state->name}))
        table->after_commit({});
    }
    if (const size_t left = list_strays(catalog_).size(); left > 0) {
      report_.push_back({.note = fmt::format("{} files stay in detached/: those of replicated tables, and any that "
                                             "were damaged, replaced, detached or never committed.",
                                             left)});
    }
    return std::move(report_);
  }

 private:
  std::vector<Stray> readable_strays() {
    std::vector<Stray> strays = list_strays(catalog_);
    if (lost_) std::erase_if(strays, [&](const Stray& stray) { return !lost_->files.contains(stray.id); });
    std::erase_if(strays, [](const Stray& stray) { return !stray.part; });
    return strays;
  }

  TableStatePtr find_owner(TableId id) const {
    const CatalogSnapshotPtr now = catalog_.snapshot();
    if (TableStatePtr same = now->find_table(id)) return same;
    if (!lost_ || !lost_->tables.contains(id)) return nullptr;
    return now->find_table(lost_->tables.at(id).database, lost_->tables.at(id).name);
  }

  TableStatePtr create_owner(TableId id, const StrayTable& found) {
    const QualifiedName name{kRecoveredDatabase, "table_" + id.text()};
    TableDefinition definition = definition_without_columns(context_);
    if (lost_ && lost_->tables.contains(id)) {
      const LostJournal::Table& remembered = lost_->tables.at(id);
      TableDefinition known = definition_from_text(remembered.definition);
      if (!is_replicated(known) && !known.is_followed) definition = std::move(known);
      definition.comment = "It was " + QualifiedName{remembered.database, remembered.name}.text();
    }
    fit_definition(definition, found.parts);
    context_.tables.create_database({.name = name.database, .if_not_exists = true}, context_);
    context_.tables.create_table(name, std::move(definition), ast::CreateTable::Mode::if_not_exists, context_);
    return catalog_.snapshot()->find_table(name.database, name.table);
  }

  void restore(TableId id, const StrayTable& found) {
    TableStatePtr state = find_owner(id);
    // A table that lost nothing has strays only from commits that a crash cut short, and a replica takes its own.
    if (state && (!lost_ || is_replicated(definition_from_text(*state->definition)))) return;
    RestoredTable& line = report_.emplace_back();
    if (found.unplaced_overlays > 0) {
      line.note = fmt::format("{} files of an UPDATE or a DELETE fit no part, and stay in detached/. ",
                              found.unplaced_overlays);
    }
    if (!state && found.parts.empty()) return;
    if (!state) {
      state = create_owner(id, found);
      line.note += "Its table is gone or unknown. Copy its rows with INSERT SELECT, or drop it.";
    } else if (TableDefinition definition = definition_from_text(*state->definition);
               fit_definition(definition, found.parts)) {
      ++definition.version;
      record_.set_definition(state->id, definition_to_text(definition));
      line.note += "Its parts show a later ALTER. Check its columns.";
    }
    line.name = {state->database, state->name};
    line.parts = found.parts.size();
    for (const StrayPart& part : found.parts) line.rows += part.part->live_rows();
    placements_.emplace_back(std::move(state), found.parts);
  }

  DataFilePtr take_back(const StrayPart& part) {
    std::vector<DataFilePtr> layers;
    for (const Stray& layer : part.layers) {
      if (!taken_.contains(layer.id)) taken_.emplace(layer.id, Taken{catalog_.take_back_stray(layer.id), layer.path});
      layers.push_back(taken_.at(layer.id).file);
    }
    return layers.size() == 1 ? layers.front() : std::make_shared<DataFile>(std::move(layers));
  }

  // After a failure the files are strays again, so that the statement can be repeated. A start does the same.
  void commit() {
    try {
      for (const auto& [state, parts] : placements_) {
        for (const StrayPart& part : parts)
          record_.append_part(state->id, part.part->footer().partition.id, take_back(part));
      }
      catalog_.files().sync_directory(catalog_.parts_directory());
      if (!taken_.empty()) catalog_.files().sync_directory(catalog_.strays_directory());
      record_.erase(kServerScope, LostJournal::kKey);
      catalog_.commit(record_);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::UNKNOWN_STATUS_OF_INSERT) throw;
      for (const auto& [id, taken] : taken_) catalog_.files().rename(taken.file->path(), taken.stray_path);
      throw;
    }
  }

  struct Taken {
    DataFilePtr file;
    std::string stray_path;
  };

  QueryContext& context_;
  Catalog& catalog_;
  const std::optional<LostJournal> lost_;
  std::vector<RestoredTable> report_;
  std::vector<std::pair<TableStatePtr, std::vector<StrayPart>>> placements_;
  std::map<RandomId, Taken> taken_;
  Transaction record_;
};

}  // namespace

std::vector<RestoredTable> restore_tables(QueryContext& context) {
  const auto turn = wait_for_turn(context.tables.catalog().strays_mutex(), context.execution);
  return TableRestorer(context).run();
}

}  // namespace varve
