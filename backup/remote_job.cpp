#include "backup/remote_job.h"

#include "core/log.h"
#include "query/access/rights.h"
#include "shards/nodes.h"
#include "shards/remote_statement.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve::backup {
namespace {

constexpr const char* kPath = "/backup/v1";
constexpr std::string_view kCarryOut = "carry out";
constexpr std::string_view kKeep = "keep";
constexpr std::string_view kUndo = "undo";

constexpr std::atomic<uint64_t> Tally::* kCounters[] = {&Tally::files, &Tally::bytes, &Tally::copied_files,
                                                        &Tally::copied_bytes};

// What was done since the last report.
std::string take_report(Tally& tally) {
  std::string report;
  ByteWriter out(report);
  for (const auto counter : kCounters) out.varint((tally.*counter).exchange(0));
  return report;
}

void run_job(ByteReader& in, IncomingCall& call, const QueryContext& context) {
  require_server_admin(context, "BACKUP or RESTORE");
  const ast::Statement statement = parse_statement(in.string());
  VARVE_ASSERT(statement.as<ast::Backup>());
  const Request request = Request::parse(*statement.as<ast::Backup>(), context);
  Tally tally;
  const std::unique_ptr<Job> job = request.is_restore
                                       ? prepare_restore(request, Manifest::parse(in.string()), tally, context)
                                       : prepare_backup(request, tally, context);
  call.send(take_report(tally));
  if (call.receive() != kCarryOut) return;
  job->carry_out();
  call.send(take_report(tally));
  if (call.receive() != kKeep) return;
  job->keep();
  call.send(take_report(tally));
}

}  // namespace

RemoteJob::RemoteJob(std::string node, const Request& request, const Manifest* contents, shards::Nodes& nodes,
                     const QueryContext& context)
    : node_(std::move(node)) {
  shards::RemoteStatement statement = shards::RemoteStatement::through(kPath, context);
  statement.sql = (request.is_restore ? "RESTORE FROM " : "BACKUP TO ") + request.address.title();
  statement.writes = true;
  std::string message;
  ByteWriter out(message);
  statement.write(out);
  out.string(to_sql(ast::Statement{request.to_statement()}));
  if (contents) out.string(contents->text());
  try {
    call_ = nodes.call(node_, kPath, {.execution = &context.execution});
  } catch (Error& error) {
    error.add_place("Node " + node_);
    throw;
  }
  begin(message);
}

RemoteJob::~RemoteJob() {
  if (!is_idle_) return;
  try {
    if (!is_kept_) call_->send_last(kUndo);
    call_->receive();
  } catch (...) {
    log::debug("Node {} ends its part of a backup by itself: {}", node_, current_error().message());
  }
}

void RemoteJob::begin_carrying_out() { begin(kCarryOut); }

void RemoteJob::begin_keeping() {
  is_kept_ = true;
  begin(kKeep);
}

void RemoteJob::begin(std::string_view message) try {
  is_idle_ = false;
  call_->send(message);
} catch (Error& error) {
  error.add_place("Node " + node_);
  throw;
}

void RemoteJob::await_step(Tally& total) try {
  const std::optional<std::string> report = call_->receive();
  if (!report) throw PeerFailure("It ended the call early.");
  is_idle_ = true;
  ByteReader in(*report);
  for (const auto counter : kCounters) total.*counter += in.varint();
} catch (Error& error) {
  error.add_place("Node " + node_);
  throw;
}

void serve_remote_jobs(PeerNetwork& network, shards::StatementHost& host) {
  network.route(kPath, [&host](IncomingCall& call) {
    call.abandon_at_shutdown();
    const std::string message = call.receive().value_or("");
    ByteReader in(message);
    host.run(shards::RemoteStatement::read(in), call, [&](QueryContext& context) { run_job(in, call, context); });
  });
}

}  // namespace varve::backup
