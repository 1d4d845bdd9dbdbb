#include "server/ports/query_port.h"

#include "config/live_config.h"
#include "core/counters.h"
#include "core/log.h"
#include "core/log_context.h"
#include "core/time/time_zone.h"
#include "query/access/rights.h"
#include "query/table/tables.h"
#include "replication/engine/replicas_status.h"
#include "server/console/console.h"
#include "server/memory.h"
#include "server/ports/access.h"
#include "server/ports/query_body.h"
#include "server/ports/query_options.h"
#include "server/ports/query_reply.h"
#include "server/watch/prometheus.h"
#include "server/watch/statement_recorder.h"

namespace varve {
namespace {

constexpr size_t kLoggedBytes = 1000;
constexpr const char* kMethods = "GET, HEAD, POST, OPTIONS";

// Lets the page that sent `request` read the answer. Requires check_origin().
http::Fields cross_origin_headers(const http::Request& request) {
  const std::optional<std::string_view> origin = request.header("Origin");
  if (!origin) return {};
  return {{"Access-Control-Allow-Origin", std::string(*origin)},
          {"Access-Control-Allow-Methods", kMethods},
          {"Access-Control-Allow-Headers", "Authorization, *"},
          {"Access-Control-Expose-Headers", "*"},
          {"Vary", "Origin"}};
}

StatementOrigin origin_of(const http::Request& request, const std::string& query_id, const std::string& user) {
  return {.query_id = query_id,
          .user = user,
          .address = request.peer_address,
          .http_method = request.method,
          .user_agent = std::string(request.header("User-Agent").value_or(""))};
}

}  // namespace

QueryPort::QueryPort(StatementServices services, const LiveConfig& config, const Clock& clock, QueryLog& query_log,
                     const Metrics& metrics)
    : services_(services),
      config_(config),
      sessions_(clock, services.memory.limit()),
      query_log_(query_log),
      metrics_(metrics) {}

void QueryPort::serve(http::Exchange& exchange) {
  const http::Request& request = exchange.request();
  check_origin(*config_.current(), request);
  http::Fields headers = cross_origin_headers(request);
  const auto respond = [&](unsigned status, std::string_view text) {
    headers.emplace_back("Content-Type", http::kPlainText);
    headers.emplace_back("Allow", kMethods);
    exchange.respond({status, headers}, text);
  };

  const bool is_get = request.method == "GET" || request.method == "HEAD";
  const bool is_query_path = request.path == "/" || request.path == "/query";
  if (request.method == "OPTIONS") return respond(204, "");
  if (!is_get && request.method != "POST") return respond(405, "Send queries with GET or POST.\n");
  if (request.path == "/ping") return respond(200, "Ok.\n");
  if (is_get && is_console_path(request.path)) return serve_console(exchange);
  if (request.path == "/replicas_status") {
    const bool is_verbose = request.parameter("verbose") == "1";
    if (is_verbose) require_server_admin(log_in(request).rights.get(), "verbose=1");  // It names tables.
    const ReplicasStatus status = replicas_status(*services_.tables.snapshot());
    const std::string summary = status.is_ok ? "Ok.\n" : "A replica is behind. Add ?verbose=1 to see which.\n";
    return respond(status.is_ok ? 200 : 503, is_verbose && !status.details.empty() ? status.details : summary);
  }
  if (request.path == "/metrics") {
    log_in(request);
    headers.emplace_back("Content-Type", kPrometheusContentType);
    return exchange.respond({200, headers}, prometheus_page(metrics_));
  }
  if (!is_query_path)
    return respond(404, "There is nothing at this path. Send queries to / and probes to /ping, or open /play.\n");
  if (is_get && request.parameters.empty() && !request.declares_body) return respond(200, "Ok.\n");
  serve_query(exchange, std::move(headers));
}

QueryPort::User QueryPort::log_in(const http::Request& request) {
  const std::shared_ptr<const Config> config = config_.current();
  const std::string name = authenticate(*config, request, passwords_);
  return {name, rights_of(name, *config)};
}

void QueryPort::serve_query(http::Exchange& exchange, http::Fields headers) {
  const std::string query_id = read_query_id(exchange.request());
  headers.emplace_back("X-ClickHouse-Query-Id", query_id);
  headers.emplace_back("X-ClickHouse-Server-Display-Name", services_.config.node);
  headers.emplace_back("X-ClickHouse-Timezone", TimeZone::server().name());
  QueryReply reply(exchange, std::move(headers));
  const log::QueryScope log_scope(query_id);
  std::optional<StatementRecorder>
      recorder;  // Only once the user is known, so that no stranger can fill the query log.
  try {
    run_statement(exchange, query_id, reply, recorder);
  } catch (...) {
    const Error error = current_error();
    log::info("Failed with {}: {}", error_code_name(error.code()), error.message().substr(0, kLoggedBytes));
    counters::add(error);
    if (recorder) recorder->fail(error);
    return reply.fail(error);
  }
  reply.finish();
}

void QueryPort::run_statement(http::Exchange& exchange, const std::string& query_id, QueryReply& reply,
                              std::optional<StatementRecorder>& recorder) {
  const http::Request& request = exchange.request();
  const auto [user, rights] = log_in(request);
  recorder.emplace(query_log_, origin_of(request, query_id, user));
  QueryBody body(exchange, services_.config.limits, services_.memory);
  QueryOptions options = read_query_options(request, body.form_parts(), user);
  if (options.database) require_usable_database(rights.get(), *services_.tables.snapshot(), *options.database);
  const std::shared_ptr<Session> session =
      options.session ? sessions_.acquire(*options.session) : std::make_shared<Session>(new_session());
  Settings settings = options.settings_over(session->settings);
  if (options.session) options.parameters.merge(QueryParameters(sessions_.parameters(*options.session)));
  reply.frame_errors();

  const BudgetScope parsing(services_.memory.whole());  // Until the statement has a budget of its own.
  const auto on_set = [&](const Settings& changed, const QueryParameters& parameters) {
    if (options.session) sessions_.set(*options.session, changed, parameters);
  };
  MemoryInput input(options.sql, &body.stream());
  StatementRun statement(services_, {.query_id = query_id,
                                     .user = user,
                                     .rights = rights,
                                     .database = options.database.value_or(session->database),
                                     .settings = std::move(settings),
                                     .default_format = options.default_format,
                                     .parameters = std::move(options.parameters),
                                     .external_tables = std::move(options.external_tables),
                                     .client_protocol_version = options.client_protocol_version,
                                     .session = *session,
                                     .input = input,
                                     .recorder = &*recorder,
                                     .on_set = on_set});
  // Without a length, the rows that a client goes on to send would be dropped while the INSERT succeeded.
  if (!request.declares_body && statement.lacks_data()) {
    throw Error(ErrorCode::HTTP_LENGTH_REQUIRED, "The rows of an INSERT need Content-Length or chunked encoding");
  }
  if (body.is_form() && statement.lacks_data()) {
    throw Error(ErrorCode::NO_DATA_TO_INSERT,
                "The rows of an INSERT cannot be a part of a form. Send them as the whole body, as curl's "
                "--data-binary does");
  }
  exchange.watch([execution = statement.process().execution] { execution->cancel(); },
                 statement.commits_work() ? http::AtShutdown::finish : http::AtShutdown::cancel);
  reply.collect(statement);
  recorder->finish(statement.result_rows(), reply.result_bytes());
  log::debug("Took {:.6f} s: {}", statement.process().elapsed_seconds(), statement.process().sql);
}

}  // namespace varve
