// RESTORE on one node. Every file is fetched and verified before anything is created, and belongs to no table until
// then, so a backup that is refused leaves nothing behind.
#include <algorithm>
#include <ranges>

#include "backup/job.h"
#include "backup/memory_rows.h"
#include "backup/reader.h"
#include "backup/relabel.h"
#include "backup/restored_table.h"
#include "backup/selection.h"
#include "core/log.h"
#include "core/text/strings.h"
#include "ddl/create_table.h"
#include "query/table/reserved_names.h"
#include "storage/part/part.h"

namespace varve::backup {
namespace {

Selection select_from_backup(const Request& request, const Manifest& contents) {
  Inventory inventory;
  for (const auto& [name, comment] : contents.databases) inventory[name];
  for (const auto& [name, table] : contents.tables) inventory[name.database].insert(name.table);
  const auto on_missing = [&](const QualifiedName& name) {
    const std::string backup = request.address.title();
    if (name.table.empty()) {
      throw Error(ErrorCode::CANNOT_RESTORE_DATABASE, "The backup {} has no database {}.", backup,
                  backquote_if_needed(name.database));
    }
    throw Error(ErrorCode::CANNOT_RESTORE_TABLE, "The backup {} has no table {}.", backup, name.text());
  };
  return {request.elements, inventory, on_missing};
}

class RestoreJob final : public Job {
 public:
  RestoreJob(const Request& request, const Manifest& contents, Tally& tally, const QueryContext& context)
      : request_(request), tally_(tally), context_(side_context(context)) {
    const std::vector<Manifest::Table> wanted = plan(contents);
    for (const auto& [name, comment] : databases_) check_database(name);
    for (size_t i = 0; i < tables_.size(); ++i) check_table(tables_[i], wanted[i].has_rows());
    for (size_t i = 0; i < tables_.size(); ++i) fetch(wanted[i], tables_[i]);
    files_.clear();  // So that each leaves the disk as soon as it has been relabelled.
  }

  ~RestoreJob() override {
    if (!is_kept_) undo();
  }

  // What cannot be undone comes last.
  void carry_out() override {
    context_.renew_snapshot();
    const std::shared_ptr<const TablesSnapshot> before = context_.snapshot;
    for (const auto& [name, comment] : databases_) {
      const ast::CreateDatabase create{.name = name, .if_not_exists = true, .comment = comment};
      if (context_.tables.create_database(create, context_)) created_databases_.push_back(name);
    }
    for (const bool of_views : {false, true}) {
      for (RestoredTable& table : tables_) {
        if (!before->find(table.name) && table.definition.is_materialized_view() == of_views) create(table);
      }
    }
    for (RestoredTable& table : tables_) {
      if (before->find(table.name) && table.has_rows()) add_restored_rows(table, request_, side_context(context_));
    }
  }

  void keep() override {
    is_kept_ = true;
    for (const RestoredTable& restored : tables_) {
      if (const TablePtr table = context_.snapshot->find(restored.name)) await_rows_of_peers(*table);
    }
  }

 private:
  // Returns what is to be fetched for each of tables_.
  std::vector<Manifest::Table> plan(const Manifest& contents) {
    const Selection selection = select_from_backup(request_, contents);
    for (const auto& [name, new_name] : selection.databases()) databases_[new_name] = contents.databases.at(name);
    Definitions definitions;
    for (const auto& [name, choice] : selection.tables()) {
      definitions[name] = definition_from_text(contents.tables.at(name).definition);
    }
    selection.adapt(definitions, context_);

    std::vector<Manifest::Table> wanted;
    for (const auto& [name, choice] : selection.tables()) {
      databases_.try_emplace(choice.new_name.database);
      RestoredTable& table = tables_.emplace_back(RestoredTable{choice.new_name, std::move(definitions.at(name))});
      table.was_followed = std::exchange(table.definition.is_followed, false);
      Manifest::Table& listed = wanted.emplace_back(contents.tables.at(name));
      if (const auto partitions = chosen_partitions(choice, table.definition, context_)) {
        std::erase_if(listed.parts, [&](const Manifest::Part& part) { return !partitions->contains(part.partition); });
      }
      if (request_.structure_only) listed.forget_rows();
    }
    return wanted;
  }

  void check_database(const std::string& name) const {
    if (!is_builtin_database(context_.snapshot->catalog(), name) && !context_.snapshot->engine_of(name)) return;
    throw Error(ErrorCode::CANNOT_RESTORE_DATABASE,
                "Database {} is filled by the server or from a source. Restore AS another name.",
                backquote_if_needed(name));
  }

  void check_table(const RestoredTable& table, bool brings_rows) const {
    if (!table.name.table.starts_with(kInnerPrefix)) check_new_table_name(table.name, context_);
    if (context_.snapshot->find(table.name)) require_fit(table, brings_rows, request_, context_);
  }

  void fetch(const Manifest::Table& listed, RestoredTable& table) {
    for (const Manifest::Part& part : listed.parts) {
      const uint64_t block = table.parts.size() + 1;
      table.parts.push_back({{part.partition, block, block}, fetch_part(part)});
    }
    if (listed.rows_file.empty()) return;
    StringOutput bytes;
    read(listed.rows_file, bytes);
    table.chunks = read_rows(bytes.text(), table.definition.stored_columns(), context_.execution);
  }

  DataFilePtr fetch_part(const Manifest::Part& listed) {
    std::vector<DataFilePtr> layers;
    for (const std::string& name : listed.files) {
      DataFilePtr& file = files_[name];
      if (!file) file = fetch_file(name);
      layers.push_back(file);
    }
    DataFilePtr part = layers.size() == 1 ? layers[0] : std::make_shared<DataFile>(std::move(layers));
    if (part->part()->footer().partition.id == listed.partition) return part;
    throw Error(ErrorCode::BACKUP_DAMAGED, "The backup {} is damaged: its file {} is of another partition.",
                request_.address.title(), listed.files[0]);
  }

  DataFilePtr fetch_file(const std::string& name) {
    const Catalog& catalog = context_.tables.catalog();
    DataFilePtr file = catalog.new_file();
    read(name, *catalog.files().create(file->path()));  // Not synced, since only a copy of it is committed.
    return file;
  }

  // A replica that restores no rows never looks at the backup, which it may not be able to reach.
  void read(const std::string& name, OutputStream& output) {
    if (!reader_) reader_.emplace(request_.address, request_.base, *context_.tables.file_access());
    const uint64_t bytes = reader_->read(name, output, context_.execution);
    ++tally_.files;
    ++tally_.copied_files;
    tally_.bytes += bytes;
    tally_.copied_bytes += bytes;
  }

  void create(RestoredTable& table) try {
    context_.execution.check();
    const auto add_parts = [&](TableId id, Transaction& record) {
      if (!table.is_created_with_rows()) return;
      relabel(table.parts, id, /*first_block=*/1, context_.tables.catalog(), context_.execution);
      for (const ActivePart& part : table.parts) record.append_part(id, part.name.partition, part.file);
    };
    context_.tables.create_table(table.name, table.definition, ast::CreateTable::Mode::create, context_, add_parts);
    context_.renew_snapshot();
    created_tables_.push_back({table.name, context_.snapshot->get(table.name)});
    if (table.has_rows() && !table.is_created_with_rows()) add_restored_rows(table, request_, context_);
  } catch (Error& error) {
    error.add_place("Cannot restore " + table.name.text());
    throw;
  }

  // A replica that takes longer goes on by itself, and refuses reads until it has them all.
  void await_rows_of_peers(Table& table) const {
    if (table.replication_path().empty()) return;
    QueryContext reading = context_;
    reading.settings.select_sequential_consistency = true;
    try {
      table.before_read(reading);
    } catch (const Error& error) {
      log::warning("A restored replica does not have all its rows yet: {}", error.message());
    }
  }

  void undo() {
    for (const NamedTable& created : std::views::reverse(created_tables_)) {
      try {
        if (context_.tables.snapshot()->find(created.name) != created.table) continue;
        context_.tables.drop_tables({created.name}, /*if_exists=*/true, context_);
      } catch (...) {
        discard_table(created.name, context_);
      }
    }
    for (const std::string& name : created_databases_) {
      try {
        if (!context_.tables.snapshot()->tables(name, TablesSnapshot::Hidden::included).empty()) continue;
        context_.tables.drop_database(name, /*if_exists=*/true, context_);
      } catch (...) {
        log::warning("The database {} of a failed RESTORE stays: {}", name, current_error().message());
      }
    }
  }

  const Request& request_;
  Tally& tally_;
  QueryContext context_;
  std::optional<Reader> reader_;
  std::map<std::string, DataFilePtr> files_;      // By their names in the backup.
  std::map<std::string, std::string> databases_;  // Their comments, by the new names.
  std::vector<RestoredTable> tables_;

  std::vector<std::string> created_databases_;
  std::vector<NamedTable> created_tables_;
  bool is_kept_ = false;
};

}  // namespace

std::unique_ptr<Job> prepare_restore(const Request& request, const Manifest& contents, Tally& tally,
                                     const QueryContext& context) {
  return std::make_unique<RestoreJob>(request, contents, tally, context);
}

}  // namespace varve::backup
