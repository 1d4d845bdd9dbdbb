#include "client/run_statement.h"

#include <charconv>

#include "client/standard_streams.h"
#include "core/text/strings.h"
#include "migrate/tool/progress_line.h"
#include "storage/catalog/random_id.h"

namespace varve::client {
namespace {

// Of the digits that `text` starts with.
uint64_t leading_number(std::string_view text) {
  uint64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

// From {"read_rows":"7",...}.
uint64_t summary_figure(const Reply& reply, std::string_view name) {
  const std::string key = fmt::format(R"("{}":")", name);
  const size_t at = reply.summary.find(key);
  return at == std::string::npos ? 0 : leading_number(std::string_view(reply.summary).substr(at + key.size()));
}

// The server could send it in headers, but those end with the first row, and libcurl takes only 300 KB of them.
std::optional<JobProgress> ask_progress(Client& server, const std::string& query_id) try {
  const auto rows = server.rows(
      "SELECT greatest(read_rows, written_rows), total_rows_approx FROM system.processes WHERE query_id = " +
      quote_string(query_id));
  if (rows.empty() || rows[0].size() != 2) return std::nullopt;
  const uint64_t done = leading_number(rows[0][0]);
  return JobProgress{.unit = JobProgress::Unit::rows, .total = leading_number(rows[0][1]), .done = done, .rows = done};
} catch (const Error&) {
  return std::nullopt;  // What matters also fails the statement itself.
}

// Progress shows until the result needs the terminal.
class Screen final : public OutputStream {
 public:
  void show_progress(Client& server, const std::string& query_id) {
    progress_.emplace(JobProgress{.unit = JobProgress::Unit::rows},
                      [&server, query_id] { return ask_progress(server, query_id); });
  }

  void write(std::string_view bytes) override {
    if (result_.is_terminal()) progress_.reset();
    result_.write(bytes);
  }

  void finish() {
    progress_.reset();
    result_.finish();
  }

 private:
  std::optional<ProgressLine> progress_;
  ResultOutput result_;
};

}  // namespace

Outcome run_statement(ServerSession& session, const Statement& statement, const RunOptions& options,
                      InputStream* data) {
  if (statement.lacks_data && !data) {
    throw Error(ErrorCode::NO_DATA_TO_INSERT,
                "This INSERT has no rows. Write them after it, or give it with --query and them on standard input");
  }
  const std::string query_id = options.query_id.empty() ? RandomId::generate().text() : options.query_id;
  const std::string format = statement.is_vertical ? "Vertical" : options.format;
  Screen screen;
  if (options.shows_progress) screen.show_progress(session.aside(), query_id);

  const auto start = std::chrono::steady_clock::now();
  Outcome outcome;
  try {
    outcome.reply = session.send({.sql = statement.text,
                                  .parameters = {{"query_id", query_id}, {"default_format", format}},
                                  .data = data,
                                  .result = &screen});
  } catch (const Error&) {
    screen.finish();
    throw;
  }
  outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  screen.finish();
  if (outcome.reply.was_deduplicated) tell("This INSERT repeats an earlier one, so its rows were not stored again.");
  return outcome;
}

std::string describe(const Outcome& outcome) {
  const Reply& reply = outcome.reply;
  const auto figure = [&](std::string_view name) { return summary_figure(reply, name); };
  const std::string elapsed = fmt::format("Elapsed: {:.3f} sec.", outcome.seconds);
  if (!reply.has_result) {
    const uint64_t written = figure("written_rows");
    return written > 0 ? fmt::format("Ok. {} written. {}", counted(written, "row"), elapsed) : "Ok. " + elapsed;
  }
  const std::string rows = counted(figure("result_rows"), "row");
  if (reply.was_streamed) return fmt::format("At least {} in set. {}", rows, elapsed);
  if (figure("read_rows") == 0) return fmt::format("{} in set. {}", rows, elapsed);
  return fmt::format("{} in set. {} Processed {}, {}.", rows, elapsed, counted(figure("read_rows"), "row"),
                     readable_size(figure("read_bytes")));
}

}  // namespace varve::client
