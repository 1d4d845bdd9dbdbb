#include "migrate/load/table_load.h"

#include "core/text/strings.h"
#include "core/time/time_zone.h"
#include "migrate/load/new_table.h"
#include "migrate/tool/progress_line.h"
#include "migrate/tool/retry.h"
#include "query/insert/identity.h"
#include "sql/printer.h"
#include "storage/catalog/random_id.h"

namespace varve::load {
namespace {

// The notes of a checkpoint.
constexpr const char* kTableNote = "table";               // The uuid of the table that the last run wrote to.
constexpr const char* kRepetitionNote = "repeating";      // The inputs of a run with --again that has not ended.
constexpr const char* kStagingNote = "staging table";     // Where a run with --replace gathers its rows.
constexpr const char* kStagedWorkNote = "staging holds";  // And which rows those are.

void tell(std::string_view message) { fmt::print(stderr, "{}\n", message); }

std::string fingerprint_of(const std::vector<Input>& inputs, std::string facts = "") {
  for (const Input& input : inputs) facts += fmt::format("{}\n{}\n", input.address, input.version);
  return identity_of_text(facts);
}

ast::CreateTable staging_definition(const Target& target, const ast::TableName& name) {
  ast::CreateTable create = target.definition;
  create.name = name;
  create.mode = ast::CreateTable::Mode::if_not_exists;
  create.engine.name = target.plain_engine();
  create.engine.ttl.clear();
  if (!target.replication_path.empty()) {
    create.engine.arguments.erase(create.engine.arguments.begin(), create.engine.arguments.begin() + 2);
  }
  return create;
}

class TableLoad {
 public:
  TableLoad(const Source& source, const Options& options)
      : source_(source), options_(options), client_(options.server) {}

  Outcome run() {
    // Not tried again: a server that is not there at the start is more likely misspelt than restarting.
    const std::vector<std::string> server = client_.rows("SELECT currentDatabase(), timezone()").at(0);
    TimeZone::set_server(server.at(1));
    const Target target = find_or_create({options_.database.empty() ? server[0] : options_.database, options_.table});
    Checkpoint checkpoint(checkpoint_path(target), !options_.is_dry_run);
    if (options_.mode != Options::Mode::replace) return {target.name(), append(target, checkpoint)};
    if (!options_.is_dry_run) return replace(target, checkpoint);
    checkpoint.rewrite({});
    return {target.name(), transfer(source_.inputs(), target, checkpoint, options_)};
  }

 private:
  void retry(const std::function<void()>& action) const { with_retries({options_.patience, tell}, action); }

  void execute(const std::string& sql) {
    retry([&] { client_.send({.sql = sql, .parameters = {{"max_query_size", std::to_string(2 * sql.size())}}}); });
  }

  std::optional<Target> find(const ast::TableName& name) {
    std::optional<Target> target;
    retry([&] { target = find_target(client_, name); });
    return target;
  }

  Target find_created(const ast::TableName& name) {
    if (std::optional<Target> target = find(name)) return std::move(*target);
    throw Error(ErrorCode::UNKNOWN_TABLE, "{} was not created on this server. Give the --url of one in the cluster.",
                to_sql(name));
  }

  Target find_or_create(const ast::TableName& name) {
    if (std::optional<Target> target = find(name)) {
      const auto& [schema, engine, order_by, partition_by, cluster] = options_.wishes;
      if (!(schema + engine + order_by + partition_by + cluster).empty()) {
        tell(fmt::format("{} exists, and keeps its columns, engine and keys.", target->name()));
      }
      return std::move(*target);
    }
    const ast::Statement create = design_table(name, options_.wishes, source_);
    tell(to_sql(create, Layout::multi_line));
    if (options_.is_dry_run) return {.definition = *create.as<ast::CreateTable>()};
    execute(to_sql(ast::Statement{.node = ast::CreateDatabase{name.database, true}, .cluster = create.cluster}));
    execute(to_sql(create));
    return find_created(name);
  }

  // Named by what the table is, and not by how it was reached. So a table that is dropped and made again starts anew.
  std::string checkpoint_path(const Target& target) const {
    const std::string& identity = target.replication_path.empty() ? target.uuid : target.replication_path;
    return fmt::format("{}/{}.checkpoint", options_.checkpoint_folder, identity_of_text(identity));
  }

  History gather_history(const Target& target, const CheckpointState& state) {
    History history{.keeps_every_row = target.keeps_every_row()};
    for (const auto& [address, input] : state.inputs) history.recorded_rows += input.stored_rows();
    for (const Input& input : source_.inputs()) {
      if (state.inputs.contains(input.address))
        history.rows_of_these_inputs += state.inputs.at(input.address).stored_rows();
    }
    if (history.recorded_rows == 0) return history;
    history.is_same_table = state.notes.contains(kTableNote) && state.notes.at(kTableNote) == target.uuid;
    retry([&] {
      wait_for_earlier_inserts(client_, state);
      if (target.is_merge_tree()) history.table_rows = count_rows(client_, target);
    });
    return history;
  }

  // Leaves in the checkpoint only what this run is to skip.
  void settle_history(const Target& target, Checkpoint& checkpoint) {
    CheckpointState state = checkpoint.state();
    const std::string these_inputs = fingerprint_of(source_.inputs());
    if (options_.mode == Options::Mode::again && state.notes[kRepetitionNote] != these_inputs) {
      for (const Input& input : source_.inputs()) state.inputs.erase(input.address);
      state.notes[kRepetitionNote] = these_inputs;
    }
    const History history = gather_history(target, state);
    const Verdict verdict =
        options_.mode == Options::Mode::resume ? Verdict::continue_earlier_runs : judge_history(history);
    if (verdict == Verdict::start_over) {
      tell(fmt::format("{} is empty now, so what earlier runs loaded is loaded again.", target.name()));
      state.inputs.clear();
    } else if (verdict != Verdict::continue_earlier_runs) {
      const std::string doubt = verdict == Verdict::rows_are_missing
                                    ? fmt::format("it has only {} now", readable_count(*history.table_rows))
                                    : "that was on another server, or before it was dropped";
      throw Error(ErrorCode::BAD_ARGUMENTS,
                  "Earlier runs stored {} rows of these files in {}, but {}. Give --resume to skip those rows, or "
                  "--again to load them once more.",
                  readable_count(history.rows_of_these_inputs), target.name(), doubt);
    }
    state.notes[kTableNote] = target.uuid;
    checkpoint.rewrite(std::move(state));
  }

  Tally append(const Target& target, Checkpoint& checkpoint) {
    settle_history(target, checkpoint);
    try {
      const Tally tally = transfer(source_.inputs(), target, checkpoint, options_);
      if (options_.mode == Options::Mode::again) checkpoint.set_note(kRepetitionNote, "");
      return tally;
    } catch (const Error&) {
      uint64_t rows = 0;
      for (const Input& input : source_.inputs()) rows += checkpoint.input(input.address).stored_rows();
      if (rows > 0 && !options_.is_dry_run) {
        tell(fmt::format("{} rows are in {} so far. The next run continues after them.", readable_count(rows),
                         target.name()));
      }
      throw;
    }
  }

  // That of an interrupted run if it was for the same work, and else a new one.
  Target open_staging(const Target& target, Checkpoint& checkpoint) {
    const std::string work = fingerprint_of(source_.inputs(), to_sql(target.definition) + settings_text(options_));
    if (checkpoint.note(kStagedWorkNote) != work) {
      drop_staging(target, checkpoint);
      const std::string suffix = RandomId::generate().text().substr(0, 12);
      checkpoint.set_note(kStagingNote, fmt::format("{}_loading_{}", target.definition.name.table, suffix));
      checkpoint.set_note(kStagedWorkNote, work);
    }
    const ast::TableName name{target.definition.name.database, checkpoint.note(kStagingNote)};
    execute(to_sql(staging_definition(target, name)));
    return find_created(name);
  }

  void drop_staging(const Target& target, Checkpoint& checkpoint) {
    checkpoint.set_note(kStagedWorkNote, "");
    const std::optional<Target> staging = find({target.definition.name.database, checkpoint.note(kStagingNote)});
    if (!staging) return;
    Checkpoint(checkpoint_path(*staging), true).remove();
    execute("DROP TABLE IF EXISTS " + staging->name());
  }

  // Repeating any of it does no harm, since the staging table keeps its rows until the end.
  Outcome replace(const Target& target, Checkpoint& checkpoint) {
    if (!target.is_merge_tree()) throw UsageError("--replace needs a table of the MergeTree family");
    const Target staging = open_staging(target, checkpoint);
    Outcome outcome{.table = target.name()};
    {
      Checkpoint staged(checkpoint_path(staging), true);
      outcome.tally = append(staging, staged);
    }
    const std::string list_partitions =
        fmt::format("SELECT DISTINCT partition_id FROM system.parts WHERE active AND database = {} AND table = {}",
                    quote_string(staging.definition.name.database), quote_string(staging.definition.name.table));
    std::vector<std::vector<std::string>> partitions;
    retry([&] { partitions = client_.rows(list_partitions); });
    std::vector<std::string> commands;
    commands.reserve(partitions.size());
    for (const std::vector<std::string>& partition : partitions) {
      commands.push_back(fmt::format("REPLACE PARTITION ID {} FROM {}", quote_string(partition[0]), staging.name()));
    }
    if (!commands.empty()) execute(fmt::format("ALTER TABLE {} {}", target.name(), join(commands, ", ")));
    drop_staging(target, checkpoint);
    outcome.replaced_partitions = commands.size();
    return outcome;
  }

  const Source& source_;
  const Options& options_;
  Client client_;
};

}  // namespace

Verdict judge_history(const History& history) {
  if (history.recorded_rows > 0 && history.table_rows == uint64_t{0}) return Verdict::start_over;
  if (history.rows_of_these_inputs == 0) return Verdict::continue_earlier_runs;
  if (!history.is_same_table) return Verdict::table_is_another;
  if (history.keeps_every_row && history.table_rows < history.rows_of_these_inputs) return Verdict::rows_are_missing;
  return Verdict::continue_earlier_runs;
}

Outcome load_table(const Source& source, const Options& options) { return TableLoad(source, options).run(); }

}  // namespace varve::load
