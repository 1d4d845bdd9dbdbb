#include "server/ports/progress.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/strings.h"
#include "query/table/context.h"
#include "server/statements/statement_run.h"

namespace varve {
namespace {

// The Java drivers give up on a socket that is silent for 30 seconds, and cannot ask for progress by default.
constexpr std::chrono::seconds kInterimInterval{5};
constexpr std::string_view kJavaAgents[] = {"apache-httpclient", "clickhouse java", "clickhouse-java",
                                            "clickhouse-jdbc"};

// Some proxies take an interim response for the final one.
constexpr std::string_view kProxyHeaders[] = {"Via", "Forwarded", "X-Forwarded-For", "X-Real-IP"};

bool skips_interim_responses(const http::Request& request) {
  const std::string agent = to_lower(request.header("User-Agent").value_or(""));
  return std::ranges::any_of(kJavaAgents, [&](std::string_view name) { return agent.find(name) != agent.npos; }) &&
         std::ranges::none_of(kProxyHeaders, [&](std::string_view name) { return request.header(name).has_value(); });
}

}  // namespace

std::string progress_json(const Process& process, uint64_t result_rows, uint64_t result_bytes) {
  const Progress& progress = process.execution->progress();
  return fmt::format(
      R"({{"read_rows":"{}","read_bytes":"{}","written_rows":"{}","written_bytes":"{}","total_rows_to_read":"{}",)"
      R"("result_rows":"{}","result_bytes":"{}","elapsed_ns":"{:.0f}","memory_usage":"{}"}})",
      progress.read_rows.load(), progress.read_bytes.load(), progress.written_rows.load(),
      progress.written_bytes.load(), progress.total_rows_to_read.load(), result_rows, result_bytes,
      process.elapsed_seconds() * 1e9, process.memory->peak());
}

std::optional<http::Heartbeat> choose_heartbeat(const http::Request& request, const StatementRun& statement) {
  const Settings& settings = statement.settings();
  if (settings.send_progress_in_http_headers) {
    const auto header = [process = statement.process()] {
      return http::Fields::value_type("X-ClickHouse-Progress", progress_json(process, 0, 0));
    };
    return http::Heartbeat{.interval = settings.http_headers_progress_interval_ms, .header = header};
  }
  // A write that times out is sent again and adds to the load. For a read, the timeout may be its only bound.
  if (statement.is_write() && skips_interim_responses(request)) return http::Heartbeat{.interval = kInterimInterval};
  return std::nullopt;
}

}  // namespace varve
