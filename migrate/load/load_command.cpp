#include "migrate/load/load_command.h"

#include <cstdlib>

#include "config/settings.h"
#include "core/text/strings.h"
#include "migrate/load/dump/dump_folder.h"
#include "migrate/load/dump/dump_load.h"
#include "migrate/load/files/file_source.h"
#include "migrate/load/table_load.h"
#include "migrate/tool/environment.h"
#include "migrate/tool/progress_line.h"
#include "migrate/tool/stop.h"
#include "sql/parser.h"

namespace varve::load {
namespace {

constexpr int kRejectedStatus = 3;
constexpr uint64_t kMaxThreads = 256;
constexpr uint64_t kMaxPieceBytes = uint64_t{4} << 30;
constexpr uint64_t kMaxRetrySeconds = 365 * 24 * 3600;

constexpr const char* kDetails =
    R"(A PATH is a file, a folder such as a Hive table's, or a pattern in quotes; here, or on S3 as
s3://bucket/key with the usual AWS_ variables. - is standard input. The folder of a MySQL dump,
by varve dump, Dumpling or mydumper, brings all its tables.

After any interruption, run the same command again: every row ends up in the table once.

Exit status: 0 loaded, 1 failed, 2 mistaken command, 3 loaded without some rejected rows, 130 stopped.)";

std::vector<Option> load_options() {
  std::vector<Option> options = {
      {"table", 't', "[DB.]NAME", "Created if it does not exist. Default: the name of the file or folder."},
      {"format", 'f', "NAME", "Default: by each file's name and first bytes."},
      {"compression", 0, "NAME", "Default: by each file's name."},
      {"setting", 's', "NAME=VALUE", "Such as input_format_date_order=dmy. May be given many times.", true},
      {"ignore-folders", 0, "", "Take no columns from folders named key=value."},
      {"rejects", 0, "FILE", "Write rows that cannot be read to FILE, and go on."},
      {"dry-run", 'n', "", "Read and check every row, and change nothing on the server."},
      {"replace", 0, "", "Replace the partitions that the rows fall in, all in one commit."},
      {"again", 0, "", "Load files once more that were loaded before."},
      {"resume", 0, "", "Skip what was loaded before, even if the table seems to have lost it."},
      {"schema", 0, "COLUMNS", "For a new table: 'id UInt64, name String'. Default: inferred."},
      {"order-by", 0, "KEY", "For a new table. Default: its first date or time, or else id."},
      {"partition-by", 0, "KEY", "For a new table. Default: the keys of its folders."},
      {"engine", 0, "ENGINE", "For a new table. Default: MergeTree, or ReplicatedMergeTree with --cluster."},
      {"cluster", 0, "NAME", "Create a new table ON CLUSTER."},
      {"threads", 0, "N", "Pieces on their way at once. Default: 4."},
      {"piece-size", 0, "BYTES", "The rows of one INSERT, as they are in memory. Default: 64MiB."},
      {"retry-seconds", 0, "N", "How long to keep trying a server that fails. Default: 300."},
      {"checkpoints", 0, "FOLDER", "Where progress is kept. Default: ~/.local/state/varve/load."},
      s3_endpoint_option()};
  std::ranges::move(server_options(), std::back_inserter(options));
  std::ranges::move(dump_load_options(), std::back_inserter(options));
  return options;
}

std::string default_checkpoint_folder() {
  if (const std::string state = environment_variable("XDG_STATE_HOME"); !state.empty()) return state + "/varve/load";
  if (const std::string home = environment_variable("HOME"); !home.empty()) return home + "/.local/state/varve/load";
  throw UsageError("there is no home folder, so give --checkpoints");
}

// A name that is no SQL identifier, such as my-table, is taken as it is.
std::vector<std::string> split_table_name(const std::string& text) {
  if (text.find_first_of("`\"") == std::string::npos) {
    const std::vector<std::string_view> parts = split(text, '.');
    return {parts.begin(), parts.end()};
  }
  const ast::ExpressionPtr name = parse_expression(text);
  return name->as<ast::Identifier>() ? name->as<ast::Identifier>()->parts : std::vector<std::string>();
}

void choose_table(const Arguments& arguments, Options& options) {
  if (!arguments.has("table")) {
    if (arguments.operands.size() == 1) options.table = suggest_table_name(arguments.operands[0]);
    if (options.table.empty()) throw UsageError("name the table with --table");
    return;
  }
  const std::vector<std::string> parts = split_table_name(*arguments.text("table"));
  if (parts.empty() || parts.size() > 2 || parts.back().empty())
    throw UsageError("--table takes NAME or DATABASE.NAME");
  options.table = parts.back();
  if (parts.size() == 2) options.database = parts.front();
}

Options::Mode choose_mode(const Arguments& arguments) {
  if (arguments.has("replace") + arguments.has("again") + arguments.has("resume") > 1) {
    throw UsageError("--replace, --again and --resume exclude each other");
  }
  if (arguments.has("replace")) return Options::Mode::replace;
  if (arguments.has("again")) return Options::Mode::again;
  return arguments.has("resume") ? Options::Mode::resume : Options::Mode::append;
}

std::map<std::string, std::string> read_settings(const Arguments& arguments) {
  std::map<std::string, std::string> settings;
  for (const std::string& assignment : arguments.all("setting")) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw UsageError(fmt::format("--setting takes NAME=VALUE, not '{}'", assignment));
    const std::string name = assignment.substr(0, equals);
    if (name.starts_with("insert_deduplicat")) throw UsageError(name + " is set by the load itself");
    if (name.starts_with("input_format_allow_errors")) throw UsageError(name + " would lose rows. Give --rejects");
    settings[name] = assignment.substr(equals + 1);
  }
  return settings;
}

Options read_options(const Arguments& arguments) {
  if (arguments.operands.empty()) throw UsageError("name the files to load");
  const auto text = [&](const char* name) { return arguments.text(name).value_or(""); };
  Options options{
      .server = server_address(arguments),
      .wishes = {text("schema"), text("engine"), text("order-by"), text("partition-by"), text("cluster")},
      .mode = choose_mode(arguments),
      .is_dry_run = arguments.has("dry-run"),
      .settings = read_settings(arguments),
      .rejects_file = text("rejects"),
      .checkpoint_folder = arguments.has("checkpoints") ? text("checkpoints") : default_checkpoint_folder()};
  options.threads = arguments.number("threads", 1, kMaxThreads).value_or(options.threads);
  options.piece_bytes = arguments.number("piece-size", 1, kMaxPieceBytes).value_or(options.piece_bytes);
  if (const auto seconds = arguments.number("retry-seconds", 0, kMaxRetrySeconds)) {
    options.patience = std::chrono::seconds(*seconds);
  }
  return options;
}

std::unique_ptr<Source> open_source(std::vector<FoundFile> files, const Arguments& arguments,
                                    const Settings& settings) {
  const FileOptions options{.format = arguments.has("format") ? find_input_format(*arguments.text("format")).name : "",
                            .compression = arguments.text("compression").value_or("auto"),
                            .ignores_folders = arguments.has("ignore-folders")};
  return make_file_source(std::move(files), options, settings);
}

std::vector<FoundFile> find_all_files(const Arguments& arguments) {
  std::vector<FoundFile> files;
  for (const std::string& operand : arguments.operands) {
    std::ranges::move(find_files(operand, s3_credentials(), s3_endpoint(arguments)), std::back_inserter(files));
  }
  return files;
}

int run_dump_load(const Arguments& arguments, const Options& options) {
  if (arguments.operands.size() > 1) throw UsageError("load the folder of a dump by itself");
  for (const char* option : {"table", "format", "compression", "ignore-folders", "rejects", "again", "resume"}) {
    if (arguments.has(option)) throw UsageError(fmt::format("--{} is not for the folder of a dump", option));
  }
  for (const char* option : {"schema", "order-by", "partition-by", "engine", "cluster"}) {
    if (arguments.has(option)) throw UsageError(fmt::format("--{} is not for a dump. Create the table first", option));
  }
  return load_dump(open_location(arguments.operands[0], s3_credentials(), s3_endpoint(arguments)), arguments, options);
}

void report(const Outcome& outcome, size_t files, double seconds, const Options& options) {
  const Tally& tally = outcome.tally;
  fmt::print("{} {} from {} into {}", options.is_dry_run ? "Would load" : "Loaded", counted(tally.rows, "row"),
             counted(files, "file"), outcome.table);
  fmt::print("{}.\n", options.is_dry_run ? "" : " in " + readable_duration(seconds));
  if (tally.rows_stored_before > 0) {
    const bool is_mere_repeat = tally.rows == 0 && options.mode == Options::Mode::append;
    fmt::print("Earlier runs had loaded {}.{}\n", counted(tally.rows_stored_before, "row"),
               is_mere_repeat ? " To load them once more, give --again." : "");
  }
  if (options.mode == Options::Mode::replace && !options.is_dry_run) {
    fmt::print("Replaced {}.\n", counted(outcome.replaced_partitions, "partition"));
  }
  if (tally.rejected_rows > 0) {
    fmt::print("Rejected {}: see {}.\n", counted(tally.rejected_rows, "row"),
               options.rejects_file.empty() ? "the rejects file of the earlier run" : options.rejects_file);
  }
}

int run_load(const Arguments& arguments) try {
  catch_stop_signals();
  const auto started = std::chrono::steady_clock::now();
  Options options = read_options(arguments);
  const Settings settings = to_settings(options);
  std::vector<FoundFile> files = find_all_files(arguments);
  if (std::ranges::any_of(files, [](const FoundFile& found) { return gives_dump_away(found.file.path); })) {
    return run_dump_load(arguments, options);
  }
  for (const Option& option : dump_load_options()) {
    if (arguments.has(option.name)) throw UsageError(fmt::format("--{} is only for the folder of a dump", option.name));
  }
  choose_table(arguments, options);
  const std::unique_ptr<Source> source = open_source(std::move(files), arguments, settings);
  const Outcome outcome = load_table(*source, options);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
  report(outcome, source->inputs().size(), elapsed.count(), options);
  return outcome.tally.rejected_rows > 0 ? kRejectedStatus : EXIT_SUCCESS;
} catch (const Error&) {
  if (!is_stop_requested()) throw;
  fmt::print(stderr, "Stopped. Run the same command to continue.\n");
  return kStoppedStatus;
}

}  // namespace
}  // namespace varve::load

namespace varve {

Command load_command() {
  return {.name = "load",
          .synopsis = "PATH... [--table NAME] [OPTIONS]",
          .summary = "Load files, a Hive table or a MySQL dump, every row exactly once.",
          .details = load::kDetails,
          .options = load::load_options(),
          .takes_operands = true,
          .run = load::run_load};
}

}  // namespace varve
