#include "migrate/load/dump/dump_load.h"

#include <algorithm>

#include "config/settings.h"
#include "core/text/strings.h"
#include "core/time/time_zone.h"
#include "migrate/load/dump/dump_source.h"
#include "migrate/load/dump/handover.h"
#include "migrate/load/table_load.h"
#include "migrate/mysql/schema/translate.h"
#include "migrate/tool/mysql_sessions.h"
#include "migrate/tool/progress_line.h"
#include "migrate/tool/retry.h"
#include "migrate/tool/stop.h"
#include "query/insert/identity.h"
#include "sql/ast/statement.h"
#include "sql/printer.h"

namespace varve::load {
namespace {

constexpr size_t kSuffixDigits = 12;

void tell(std::string_view message) { fmt::print(stderr, "{}\n", message); }

// The command line comes before what the dump has recorded.
dump::Dialect dialect_of(Arguments arguments, const dump::Metadata& metadata) {
  for (const auto& [name, value] : metadata.options) arguments.options.insert({name, {value}});
  return dump::read_dialect(arguments);
}

void require_followable(const DumpFolder& folder) {
  if (!folder.metadata.position) {
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "{} has no binlog position in its metadata, so nothing can follow on from it. Turn the source's binlog "
                "on, and use varve dump with its default --consistency.",
                folder.address);
  }
  for (const char* option : {"where", "no-data"}) {
    if (!folder.metadata.options.contains(option)) continue;
    throw Error(ErrorCode::BAD_ARGUMENTS, "{} was dumped with --{}, and a follower needs every row.", folder.address,
                option);
  }
}

void warn_of_rounding(const DumpedTable& table, const DumpSource& source) {
  const auto is_float = [](const Column& column) { return column.type.id() == TypeId::float32; };
  if (table.files.empty() || table.files[0].kind == dump::FileKind::parquet) return;
  if (std::ranges::none_of(source.stored_columns(), is_float)) return;
  tell(table.name.text() + " has a FLOAT, which Dumpling and mydumper round to six digits. varve dump keeps them all.");
}

class DumpLoad {
 public:
  DumpLoad(const Location& location, const Arguments& arguments, const Options& options)
      : options_(options),
        settings_(to_settings(options)),
        into_(arguments.text("into").value_or("")),
        client_(options.server) {
    if (arguments.has("follow")) source_server_ = parse_mysql_url(*arguments.text("follow"));
    folder_ = read_dump_folder(location, TableChoice(arguments), !arguments.has("no-metadata"));
    if (source_server_) require_followable(folder_);
    if (!into_.empty() && folder_.tables.front().name.database != folder_.tables.back().name.database) {
      throw UsageError("--into is for one database. Choose one of the dump's with --database");
    }
    const std::vector<std::string> server = client_.rows("SELECT currentDatabase(), timezone()").at(0);
    staging_database_ = server.at(0);
    TimeZone::set_server(server.at(1));
    reading_ = {dialect_of(arguments, folder_.metadata), default_zone(arguments)};
  }

  int run() {
    std::vector<std::string> failed;
    for (const DumpedTable& table : folder_.tables) {
      Handover* handover = source_server_ && !options_.is_dry_run ? &handover_for(table.name.database) : nullptr;
      try {
        fmt::print("{}: {}\n", table.name.text(), load(table, handover));
        std::fflush(stdout);
      } catch (const Error& error) {
        if (is_stop_requested() || is_worth_a_retry(error.code())) throw;
        tell(fmt::format("{}: FAILED. {}", table.name.text(), error.message()));
        failed.push_back(table.name.text());
      }
    }
    for (auto& [database, handover] : handovers_) {
      fmt::print(
          "{} {}.\n", name_for(database),
          handover.wait_until_current() ? "follows its source" : "has not caught up yet: see system.followed_tables");
    }
    if (!failed.empty()) tell(fmt::format("Not loaded: {}.", join(failed, ", ")));
    return failed.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
  }

 private:
  // A wrong guess would set the dump's rows apart from the binlog's for good, so there is none for a follower.
  const TimeZone* default_zone(const Arguments& arguments) const {
    if (folder_.metadata.is_from_varve) return &TimeZone::get("UTC");
    if (arguments.has("time-zone")) return &TimeZone::get(*arguments.text("time-zone"));
    return source_server_ ? nullptr : &TimeZone::get(TimeZone::server().name());
  }

  std::string name_for(const std::string& database) const { return into_.empty() ? database : into_; }

  Handover& handover_for(const std::string& database) {
    return handovers_.try_emplace(database, client_, name_for(database), database, source_server_.value())
        .first->second;
  }

  void retry(const std::function<void()>& action) const { with_retries({options_.patience, tell}, action); }

  // Returns what to say of it.
  std::string load(const DumpedTable& table, Handover* handover) {
    DumpSource source(*folder_.store, table, reading_, settings_);
    if (!folder_.metadata.is_from_varve) warn_of_rounding(table, source);
    if (options_.is_dry_run) {
      return fmt::format("would load {}.",
                         counted(source.checksum(source.stored_columns(), options_.threads).rows, "row"));
    }
    const ast::TableName name{name_for(table.name.database),
                              source.schema() ? source.schema()->name : table.name.table};
    return handover ? load_for_follower(source, name, table, *handover) : load_plain(source, name);
  }

  std::string load_plain(DumpSource& source, const ast::TableName& name) {
    const Target target = find_or_create(name, source.plain_definition());
    const bool has_rows = count_rows(client_, target) > 0;
    if (has_rows && options_.mode != Options::Mode::replace) {
      const Checksum dumped = source.checksum(target.columns(), options_.threads);
      if (dumped == checksum_of(target, source)) return fmt::format("already has its {}.", counted(dumped.rows, "row"));
      throw Error(ErrorCode::TABLE_ALREADY_EXISTS, "{} holds other rows than the dump. Drop it, or give --replace.",
                  target.name());
    }
    if (!source.inputs().empty()) {
      transfer_to(target, source, Options::Mode::replace);
    } else if (has_rows) {
      client_.execute("TRUNCATE TABLE " + target.name());
    }
    const std::vector<std::string>& generated = source.generated_columns();
    return fmt::format("loaded {}, verified by checksum.{}", counted(verify(target, source), "row"),
                       generated.empty() ? "" : " A dump lacks its generated columns: " + join(generated, ", ") + '.');
  }

  std::string load_for_follower(DumpSource& source, const ast::TableName& name, const DumpedTable& table,
                                Handover& handover) {
    if (handover.has(name.table) && options_.mode != Options::Mode::replace) return "is followed already.";
    if (!source.schema()) throw Error(ErrorCode::FILE_DOESNT_EXIST, "A follower needs the table's schema file.");
    const ast::CreateTable definition = mysql::translate_table(*source.schema(), mysql::Layout::followed);
    if (!source.generated_columns().empty()) {
      handover.have_copied(name.table);
      return "the follower copies it from the source, since a dump lacks its generated columns.";
    }
    const Target staging = find_or_create(staging_for(name, source), definition);
    transfer_to(staging, source, Options::Mode::append);
    const uint64_t rows = verify(staging, source);
    handover.attach(name.table, staging.definition.name, folder_.metadata.position.value(), table.create);
    return fmt::format("loaded {}, verified by checksum, and handed over.", counted(rows, "row"));
  }

  // That of an interrupted load of the same files, or else a new one. Those of other files are dropped.
  ast::TableName staging_for(const ast::TableName& name, const DumpSource& source) {
    std::string facts = folder_.metadata.text();
    for (const Input& input : source.inputs()) facts += fmt::format("{}\n{}\n", input.address, input.version);
    const std::string prefix =
        fmt::format("{}_loading_{}", name.table, identity_of_text(name.database).substr(0, kSuffixDigits));
    const ast::TableName staging{staging_database_, prefix + identity_of_text(facts).substr(0, kSuffixDigits)};
    const std::string others =
        fmt::format("SELECT name FROM system.tables WHERE database = {} AND startsWith(name, {}) AND name != {}",
                    quote_string(staging.database), quote_string(prefix), quote_string(staging.table));
    for (const std::vector<std::string>& row : client_.rows(others)) {
      client_.execute("DROP TABLE IF EXISTS " + to_sql(ast::TableName{staging.database, row.at(0)}));
    }
    return staging;
  }

  Target find_or_create(const ast::TableName& name, ast::CreateTable definition) {
    definition.name = name;
    definition.mode = ast::CreateTable::Mode::if_not_exists;
    const std::string sql = to_sql(definition);
    std::optional<Target> target;
    retry([&] {
      target = find_target(client_, name);
      if (target) return;
      client_.execute(to_sql(ast::Statement{ast::CreateDatabase{name.database, true}}));
      client_.send({.sql = sql, .parameters = {{"max_query_size", std::to_string(2 * sql.size())}}});
      target = find_target(client_, name);
    });
    return target.value();
  }

  void transfer_to(const Target& target, const DumpSource& source, Options::Mode mode) const {
    Options options = options_;
    options.database = target.definition.name.database;
    options.table = target.definition.name.table;
    options.mode = mode;
    options.keeps_order = false;
    load_table(source, options);
  }

  Checksum checksum_of(const Target& target, const DumpSource& source) {
    const Columns columns = target.columns();
    std::vector<std::string> names;
    for (const size_t position : source.positions_in(columns)) names.push_back(backquote(columns[position].name));
    const std::string sql = fmt::format("SELECT count(), sum({}) FROM {} SETTINGS select_sequential_consistency = 1",
                                        hash_sql(names), target.name());
    std::vector<std::string> row;
    retry([&] { row = client_.rows(sql).at(0); });
    return {std::stoull(row.at(0)), std::stoull(row.at(1))};
  }

  // Returns its number of rows.
  uint64_t verify(const Target& target, DumpSource& source) {
    const Checksum dumped = source.checksum(target.columns(), options_.threads);
    const Checksum loaded = checksum_of(target, source);
    if (dumped == loaded) return loaded.rows;
    throw Error(ErrorCode::CHECKSUM_DOESNT_MATCH,
                "The dump has {} with the checksum {:016x}, but {} has {} with {:016x}. Its engine or TTL may have "
                "changed them, or something else wrote to it. Drop it, and load again.",
                counted(dumped.rows, "row"), dumped.sum, target.name(), counted(loaded.rows, "row"), loaded.sum);
  }

  const Options& options_;
  const Settings settings_;
  const std::string into_;
  Client client_;
  std::optional<mysql::Login> source_server_;
  DumpFolder folder_;
  DumpReading reading_;
  std::string staging_database_;
  std::map<std::string, Handover> handovers_;  // By the source's database.
};

}  // namespace

std::vector<Option> dump_load_options() {
  std::vector<Option> options = {
      {"follow", 0, "URL", "Then follow mysql://user@host:port from the dump's position. Password: $MYSQL_PWD."},
      {"into", 0, "DATABASE", "Default: the name that the database has in the dump."},
      {"time-zone", 0, "ZONE", "Of TIMESTAMP values, where the dump names none. Default: the server's."},
      {"no-metadata", 0, "", "Trust that a folder without that file is whole."}};
  std::ranges::move(TableChoice::options('\0'), std::back_inserter(options));
  std::ranges::move(dump::dialect_options(), std::back_inserter(options));
  for (Option& option : options) option.help = "For a dump. " + option.help;
  return options;
}

int load_dump(const Location& location, const Arguments& arguments, const Options& options) {
  return DumpLoad(location, arguments, options).run();
}

}  // namespace varve::load
