#include "migrate/dump/dump_command.h"

#include <algorithm>
#include <ctime>

#include "core/text/ascii.h"
#include "core/text/strings.h"
#include "migrate/dump/export.h"
#include "migrate/tool/environment.h"
#include "migrate/tool/progress_line.h"
#include "migrate/tool/stop.h"

namespace varve::dump {
namespace {

constexpr uint64_t kDefaultThreads = 4;
constexpr uint64_t kMaxThreads = 256;
constexpr uint64_t kMaxSize = uint64_t{1} << 40;

constexpr const char* kDetails =
    R"(The user needs SELECT, RELOAD and REPLICATION CLIENT. On S3 it takes the usual AWS_ variables.

Exit status: 0 dumped, 1 failed, 2 mistaken command, 130 stopped.)";

std::vector<Option> dump_options() {
  std::vector<Option> options = {
      {"host", 'h', "NAME", "Default: $MYSQL_HOST, or 127.0.0.1."},
      {"port", 'P', "N", "Default: $MYSQL_TCP_PORT, or 3306."},
      {"user", 'u', "NAME", "Default: $MYSQL_USER, or root."},
      {"password", 'p', "TEXT", "Default: $MYSQL_PWD, which other users cannot see."},
      {"ssl-mode", 0, "MODE",
       "disabled, preferred, required or verify_identity, which --ca implies. Default: preferred."},
      {"ca", 0, "FILE", "The authority that signed the server's certificate."},
      {"output", 'o', "FOLDER", "Also s3://bucket/folder. Default: export-TIME."},
      {"filetype", 0, "sql|csv", "Default: sql."},
      {"compress", 'c', "METHOD", "gzip, zstd or snappy."},
      {"threads", 't', "N", "Connections. Default: 4."},
      {"rows", 'r', "N", "Cut tables into chunks of N rows, which are read in parallel."},
      {"filesize", 'F', "SIZE", "Begin a new file after 1GiB, say. A bare number is MiB."},
      {"statement-size", 's', "BYTES", "Of one INSERT. Default: 1000000."},
      {"complete-insert", 0, "", "Name the columns in each INSERT."},
      {"where", 0, "CONDITION", "Only these rows of each table."},
      {"consistency", 0, "MODE", "auto or flush: one snapshot. none: no lock, and no binlog position."},
      {"no-schemas", 'm', "", "Write only rows."},
      {"no-data", 'd', "", "Write only schemas."},
      {"no-views", 'W', "", "Views are never written."},
      s3_endpoint_option()};
  std::ranges::move(TableChoice::options('f'), std::back_inserter(options));
  std::ranges::move(dialect_options(), std::back_inserter(options));
  return options;
}

std::string one_of(const Arguments& arguments, const std::string& option, const std::vector<std::string>& choices) {
  std::string choice = to_lower(arguments.text(option).value_or(choices[0]));
  if (std::ranges::count(choices, choice) > 0) return choice;
  throw UsageError(fmt::format("--{} takes one of {}, not '{}'", option, join(choices, ", "), choice));
}

mysql::Login read_login(Arguments arguments) {
  const std::map<std::string, const char*> variables = {
      {"host", "MYSQL_HOST"}, {"port", "MYSQL_TCP_PORT"}, {"user", "MYSQL_USER"}, {"password", "MYSQL_PWD"}};
  for (const auto& [option, variable] : variables) {
    if (const std::string value = environment_variable(variable); !value.empty())
      arguments.options.insert({option, {value}});
  }
  if (arguments.has("ca")) arguments.options.insert({"ssl-mode", {"verify_identity"}});
  mysql::Login login{
      .host = arguments.text("host").value_or("127.0.0.1"),
      .user = arguments.text("user").value_or("root"),
      .password = arguments.text("password").value_or(""),
      .tls = mysql::parse_tls(one_of(arguments, "ssl-mode", {"preferred", "disabled", "required", "verify_identity"})),
      .ca_file = arguments.text("ca").value_or("")};
  login.port = arguments.number("port", 1, UINT16_MAX).value_or(login.port);
  return login;
}

ExportOptions read_options(const Arguments& arguments) {
  ExportOptions options{.spelling = {.is_csv = one_of(arguments, "filetype", {"sql", "csv"}) == "csv",
                                     .dialect = read_dialect(arguments),
                                     .names_columns = arguments.has("complete-insert")},
                        .chunk_rows = arguments.number("rows", 0, kMaxSize).value_or(0),
                        .file_bytes = arguments.number("filesize", 0, kMaxSize).value_or(0),
                        .where = arguments.text("where").value_or(""),
                        .takes_lock = one_of(arguments, "consistency", {"auto", "flush", "none"}) != "none",
                        .writes_schemas = !arguments.has("no-schemas"),
                        .writes_rows = !arguments.has("no-data")};
  if (std::ranges::all_of(arguments.text("filesize").value_or(""), ascii::is_digit)) options.file_bytes <<= 20;
  options.spelling.statement_bytes = arguments.number("statement-size", 1).value_or(options.spelling.statement_bytes);
  const Dialect& dialect = options.spelling.dialect;
  if (options.spelling.is_csv && dialect.quote.empty() && !dialect.has_backslash_escapes) {
    throw UsageError("with neither --csv-delimiter nor --escape-backslash, nobody could tell where a text ends");
  }
  return options;
}

// Those that a load must know: how rows are spelt, and whether some are left out.
std::map<std::string, std::string> options_to_record(const Arguments& arguments) {
  std::vector<std::string> names = {"where", "no-data"};
  for (const Option& option : dialect_options()) names.push_back(option.name);
  std::map<std::string, std::string> recorded;
  for (const std::string& name : names) {
    if (const std::optional<std::string> value = arguments.text(name)) recorded[name] = *value;
  }
  return recorded;
}

int run_dump(const Arguments& arguments) try {
  catch_stop_signals();
  const auto started = std::chrono::steady_clock::now();
  const ExportOptions options = read_options(arguments);
  const TableChoice choice(arguments);
  const std::string method = one_of(arguments, "compress", {"no-compression", "gzip", "zstd", "snappy"});
  const std::string output = arguments.text("output").value_or(fmt::format("export-{}", std::time(nullptr)));

  MySqlSessions sessions(read_login(arguments), arguments.number("threads", 1, kMaxThreads).value_or(kDefaultThreads));
  OutputFolder folder(open_location(output, s3_credentials(), s3_endpoint(arguments)),
                      method == "no-compression" ? Compression::none : find_compression(method),
                      options_to_record(arguments));
  const Exported exported = export_tables(sessions, choice, options, folder);
  folder.finish(exported.position);

  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
  fmt::print("Dumped {} of {}, {}, to {} in {}.\n", counted(exported.rows, "row"), counted(exported.tables, "table"),
             readable_size(static_cast<double>(exported.bytes)), folder.address(), readable_duration(elapsed.count()));
  fmt::print("{}\n", exported.position ? fmt::format("The binlog position is {}.", exported.position->text())
                                       : "The dump has no binlog position, so no follower can take it over.");
  return EXIT_SUCCESS;
} catch (const Error&) {
  if (!is_stop_requested()) throw;
  fmt::print(stderr, "Stopped. The dump is unfinished, and the same command starts it over.\n");
  return kStoppedStatus;
}

}  // namespace
}  // namespace varve::dump

namespace varve {

Command dump_command() {
  return {.name = "dump",
          .synopsis = "[-h HOST] [-u USER] [-B DATABASE] [-o FOLDER] [OPTIONS]",
          .summary = "Export one snapshot of a MySQL database, in Dumpling's layout.",
          .details = dump::kDetails,
          .options = dump::dump_options(),
          .run = dump::run_dump};
}

}  // namespace varve
