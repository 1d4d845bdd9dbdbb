#include "migrate/diff/diff_command.h"

#include <algorithm>

#include "core/text/strings.h"
#include "core/time/time_zone.h"
#include "migrate/diff/repair.h"
#include "migrate/diff/report.h"
#include "migrate/tool/client.h"
#include "migrate/tool/environment.h"
#include "migrate/tool/mysql_sessions.h"
#include "migrate/tool/stop.h"

namespace varve::diff {
namespace {

constexpr uint64_t kDefaultThreads = 4;
constexpr uint64_t kMaxThreads = 256;

// DDL on a followed source can make a comparison fail, or find two structures, until the follower has seen it.
constexpr int kAttempts = 3;

constexpr const char* kDetails =
    R"(SOURCE is mysql://user@host:port with the password in $MYSQL_PWD, or another Varve server as
http://user@host:port with the password in $VARVE_SOURCE_PASSWORD. The target is the server of --url.

Exit status: 0 equal, 1 different or failed, 2 mistaken command, 130 stopped.)";

std::vector<Option> diff_options() {
  std::vector<Option> options = TableChoice::options('f');
  options.insert(options.end(),
                 {{"into", 0, "DATABASE", "The target's name for the one database of --database."},
                  {"where", 0, "CONDITION", "Only these rows. Both servers must read it alike."},
                  {"ignore-columns", 0, "NAME,...", "Leave these out of the comparison, in every table.", true},
                  {"check-struct-only", 0, "", "Compare no rows."},
                  {"skip-non-existing-table", 0, "", "Pass over tables that only one side has."},
                  {"max-differences", 0, "N", "Stop looking in a table after about so many. Default: 1000000."},
                  {"output", 'o', "FOLDER", "For summary.txt, differences.tsv and repair.sql. Default: diff-output."},
                  {"repair", 0, "", "Also run the repair statements on the target."},
                  {"threads", 't', "N", "Connections to MySQL. Default: 4."}});
  std::ranges::move(server_options(), std::back_inserter(options));
  return options;
}

std::unique_ptr<Side> open_source(const Arguments& arguments) {
  const size_t threads = arguments.number("threads", 1, kMaxThreads).value_or(kDefaultThreads);
  if (arguments.operands.size() != 1) throw UsageError("give one SOURCE, and the target with --url");
  const std::string& url = arguments.operands[0];
  if (is_mysql_url(url)) return make_mysql_side(parse_mysql_url(url), threads);
  ServerAddress address = parse_server_url(url);
  if (address.password.empty()) address.password = environment_variable("VARVE_SOURCE_PASSWORD");
  address.ca_file = server_address(arguments).ca_file;
  return make_varve_side(address);
}

CompareOptions read_options(const Arguments& arguments) {
  const std::vector<std::string> ignored = listed_items(arguments, "ignore-columns");
  CompareOptions options{.ignored_columns = {ignored.begin(), ignored.end()},
                         .where = arguments.text("where").value_or(""),
                         .compares_rows = !arguments.has("check-struct-only")};
  options.most_differences = arguments.number("max-differences", 1).value_or(options.most_differences);
  if (arguments.has("into") && listed_items(arguments, "database").size() != 1) {
    throw UsageError("--into needs one --database");
  }
  return options;
}

class Diff {
 public:
  explicit Diff(const Arguments& arguments)
      : arguments_(arguments),
        options_(read_options(arguments)),
        choice_(arguments),
        source_(open_source(arguments)),
        target_(make_varve_side(server_address(arguments))),
        repairer_(server_address(arguments)),
        report_(arguments.text("output").value_or("diff-output")) {}

  bool run() {
    const auto started = std::chrono::steady_clock::now();
    TimeZone::set_server(repairer_.rows("SELECT timezone()").at(0).at(0));
    for (const SourceTable& table : list_tables()) {
      for (int attempt = 1; !try_table(table, attempt == kAttempts); ++attempt) continue;
    }
    return report_.finish(std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
  }

 private:
  SourceTable in_target(const SourceTable& table) const {
    return {arguments_.text("into").value_or(table.database), table.table};
  }

  // Under the source's names. Only its databases count, since the target may hold others' data too.
  std::set<SourceTable> list_tables() {
    std::set<SourceTable> tables;
    std::map<std::string, std::string> source_names;  // Of the target's databases.
    for (const std::string& name : listed_items(arguments_, "database"))
      source_names[in_target({name}).database] = name;
    for (const SourceTable& table : source_->tables(choice_)) {
      tables.insert(table);
      source_names[in_target(table).database] = table.database;
    }
    for (const SourceTable& found : target_->tables(TableChoice(Arguments()))) {
      const auto name = source_names.find(found.database);
      if (name != source_names.end() && choice_.accepts({name->second, found.table}))
        tables.insert({name->second, found.table});
    }
    choice_.require_found(tables, source_->address());
    return tables;
  }

  // False if it is to be tried again.
  bool try_table(const SourceTable& table, bool is_last_attempt) {
    bool is_reported = false;
    try {
      const std::unique_ptr<TableSide> target = target_->open(in_target(table));
      const std::unique_ptr<TableSide> source = source_->open(table);
      const bool is_followed = target && target->structure().is_followed;
      if ((!source && !target) || ((!source || !target) && arguments_.has("skip-non-existing-table"))) return true;
      const Comparison comparison =
          source && target ? compare_tables(*source, *target, options_)
                           : Comparison{.structure = {source ? "only the source has it" : "only the target has it"}};
      if (is_followed && !comparison.structure.empty() && !is_last_attempt) {
        target->catch_up();
        return false;
      }
      report_.add(table, comparison);
      is_reported = true;
      const StatementSink sink = [this](const std::string& sql) { add_repair(sql); };
      if (is_followed && source && !comparison.is_equal()) write_reload(in_target(table), sink);
      if (!is_followed && !comparison.differences.empty())
        write_row_repair(*source, in_target(table), comparison, sink);
    } catch (const Error& error) {
      // Half a repair would delete rows and not put them back, so that ends the run before repair.sql appears.
      if (is_stop_requested() || is_reported) throw;
      if (!is_last_attempt && error.code() != ErrorCode::TIMEOUT_EXCEEDED) return false;
      report_.add_failure(table, error.message());
    }
    return true;
  }

  void add_repair(const std::string& sql) {
    report_.add_repair(sql);
    if (arguments_.has("repair")) repairer_.execute(sql);
  }

  const Arguments& arguments_;
  const CompareOptions options_;
  const TableChoice choice_;
  const std::unique_ptr<Side> source_;
  const std::unique_ptr<Side> target_;
  Client repairer_;
  Report report_;
};

int run_diff(const Arguments& arguments) try {
  catch_stop_signals();
  return Diff(arguments).run() ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const Error&) {
  if (!is_stop_requested()) throw;
  fmt::print(stderr, "Stopped. No files were written.{}\n",
             arguments.has("repair") ? " Run the same command again to finish the repair." : "");
  return kStoppedStatus;
}

}  // namespace
}  // namespace varve::diff

namespace varve {

Command diff_command() {
  return {.name = "diff",
          .synopsis = "SOURCE [--url TARGET] [-B DATABASE] [OPTIONS]",
          .summary = "Compare tables with MySQL or another server, and write the SQL that repairs them.",
          .details = diff::kDetails,
          .options = diff::diff_options(),
          .takes_operands = true,
          .run = diff::run_diff};
}

}  // namespace varve
