// BACKUP on one node. One snapshot of the catalog says what goes in, and keeps those files on disk while writes go on.
#include <algorithm>

#include "backup/job.h"
#include "backup/memory_rows.h"
#include "backup/reader.h"
#include "backup/selection.h"
#include "backup/writer.h"
#include "core/text/strings.h"
#include "query/engines/merge_tree_base.h"
#include "query/table/reserved_names.h"
#include "sql/parser.h"
#include "storage/part/part.h"

namespace varve::backup {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;

Selection select_from_server(const Request& request, const TablesSnapshot& snapshot) {
  Inventory inventory;
  for (const auto& [name, database] : *snapshot.catalog().databases) {
    std::set<std::string>& tables = inventory[name];
    for (const auto& [table, id] : database.tables) {
      if (!is_hidden_name(table) && !table.starts_with(kUnfinishedPrefix)) tables.insert(table);
    }
  }
  const auto on_missing = [&](const QualifiedName& name) {
    snapshot.require_database(name.database);
    if (!name.table.empty()) snapshot.get(name);
    throw Error(ErrorCode::CANNOT_BACKUP_TABLE, "{} is the server's own, and cannot be backed up by itself.",
                name.table.empty() ? backquote_if_needed(name.database) : name.text());
  };
  return {request.elements, inventory, on_missing};
}

std::string comment_of(const std::string& database, const TablesSnapshot& snapshot) {
  return parse_statement(snapshot.catalog().find_database(database)->definition).as<ast::CreateDatabase>()->comment;
}

class BackupJob final : public Job {
 public:
  BackupJob(const Request& request, Tally& tally, const QueryContext& context)
      : request_(request), tally_(tally), context_(context), writer_(request.address, *context.tables.file_access()) {
    if (request.base) base_.emplace(*request.base, std::nullopt, *context.tables.file_access());
    context_.settings.select_sequential_consistency = request.select_sequential_consistency;
    list_contents(take_snapshot());
  }

  void carry_out() override {
    for (auto& [name, rows] : memory_rows_) copy_rows(name, *rows);
    for (const auto& [name, file] : files_) {
      if (!base_ || !base_->has(name)) copy_file(name, *file);
    }
    if (base_) manifest_.base = base_->as_base();
    context_.execution.check();
    writer_.finish(std::move(manifest_));
  }

  void keep() override { writer_.keep(); }

 private:
  // Waiting for one replica renews the snapshot, which may then have tables that were not yet waited for.
  Selection take_snapshot() {
    std::set<TablePtr> ready;
    while (true) {
      context_.renew_snapshot();
      const std::shared_ptr<const TablesSnapshot> snapshot = context_.snapshot;
      Selection selection = select_from_server(request_, *snapshot);
      const size_t before = ready.size();
      for (const auto& [name, choice] : selection.tables()) {
        const TablePtr table = snapshot->get(name);
        if (ready.insert(table).second) await_readable(name, *table);
      }
      if (ready.size() == before) return selection;
    }
  }

  // Also throws for a table that failed to load.
  void await_readable(const QualifiedName& name, Table& table) const {
    const bool has_parts = dynamic_cast<const MergeTreeBase*>(&table) != nullptr;
    if (dynamic_cast<const StoredTable*>(&table) && (!has_parts || request_.structure_only)) return;
    QueryContext reading = context_;
    try {
      table.before_read(reading);
    } catch (const Error& error) {
      context_.execution.check();
      const bool may_lag = !table.replication_path().empty() && request_.select_sequential_consistency;
      throw Error(error.code(), "Table {} cannot be backed up: {}{}", name.text(), error.message(),
                  may_lag ? " SETTINGS select_sequential_consistency = 0 takes the rows that this replica has." : "");
    }
  }

  void list_contents(const Selection& selection) {
    const TablesSnapshot& snapshot = *context_.snapshot;
    for (const auto& [name, new_name] : selection.databases()) {
      manifest_.databases[new_name] = comment_of(name, snapshot);
    }
    Definitions definitions;
    for (const auto& [name, choice] : selection.tables()) definitions[name] = *snapshot.get(name)->definition(context_);
    selection.adapt(definitions, context_);

    for (const auto& [name, choice] : selection.tables()) {
      const auto& table = dynamic_cast<const StoredTable&>(*snapshot.get(name));
      const TableDefinition& definition = definitions.at(name);
      manifest_.databases.try_emplace(choice.new_name.database);
      Manifest::Table& listed = manifest_.tables[choice.new_name];
      listed = {table.replication_path(), definition_to_text(definition)};
      const std::optional<std::set<std::string>> partitions = chosen_partitions(choice, definition, context_);
      if (request_.structure_only) continue;
      for (const ActivePart& part : table.state(context_)->parts) {
        if (!partitions || partitions->contains(part.name.partition)) listed.parts.push_back(list_part(part));
      }
      if (keeps_rows_in_memory(definition) && table.row_count(context_) > 0) {
        listed.rows_file = new_rows_file_name();
        memory_rows_[listed.rows_file] = scan_stored_columns(table, context_);
      }
    }
  }

  Manifest::Part list_part(const ActivePart& part) {
    Manifest::Part listed{part.name.partition};
    for (const DataFilePtr& layer : part.file->layers()) {
      const PartPtr opened = layer->part();
      listed.files.push_back(part_file_name(opened->footer().checksum, opened->footer().file_bytes));
      if (!files_.try_emplace(listed.files.back(), layer).second) continue;
      ++tally_.files;
      tally_.bytes += opened->footer().file_bytes;
    }
    return listed;
  }

  // The backup's checksum is of the bytes that it was given, so these are first checked against the part's own.
  void copy_file(const std::string& name, DataFile& file) {
    if (const std::string damage = file.check([&] { context_.execution.check(); }); !damage.empty()) {
      throw Error(ErrorCode::CORRUPTED_DATA, "{} No backup was made. CHECK ALL TABLES shows whose it is.", damage);
    }
    const std::unique_ptr<ReadableFile> source = context_.tables.catalog().files().open(file.path());
    writer_.write(name, [&](OutputStream& output) {
      std::string piece;
      for (uint64_t offset = 0; offset < source->size(); offset += piece.size()) {
        context_.execution.check();
        piece.resize(std::min<uint64_t>(kPieceBytes, source->size() - offset));
        source->read_at(offset, piece.data(), piece.size());
        output.write(piece);
        tally_.copied_bytes += piece.size();
      }
    });
    ++tally_.copied_files;
  }

  void copy_rows(const std::string& name, Source& rows) {
    const uint64_t bytes = writer_.write(name, [&](OutputStream& out) { write_rows(rows, out, context_.execution); });
    ++tally_.files;
    ++tally_.copied_files;
    tally_.bytes += bytes;
    tally_.copied_bytes += bytes;
  }

  const Request& request_;
  Tally& tally_;
  QueryContext context_;
  Writer writer_;
  std::optional<Reader> base_;
  Manifest manifest_;
  std::map<std::string, DataFilePtr> files_;  // By their names in the backup, as is the next.
  std::map<std::string, SourcePtr> memory_rows_;
};

}  // namespace

std::unique_ptr<Job> prepare_backup(const Request& request, Tally& tally, const QueryContext& context) {
  return std::make_unique<BackupJob>(request, tally, context);
}

}  // namespace varve::backup
