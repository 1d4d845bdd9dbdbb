#include "shards/move/move_statement.h"

#include <algorithm>

#include "shards/distributed_table.h"
#include "shards/move/hand_over.h"
#include "shards/service.h"
#include "shards/write/protocol.h"
#include "sql/ast/statement.h"
#include "sql/parser.h"
#include "sql/printer.h"

namespace varve::shards {
namespace {

using Kind = ast::AlterCommand::Kind;

enum class Request : uint8_t { move, give_up };

// The replies.
constexpr std::string_view kDone = "done";
constexpr std::string_view kLacksParts = "lacks parts";

std::string encode(Request request, const PartitionMove& move, RemoteStatement statement) {
  statement.sql = to_sql(ast::Statement{ast::Alter{move.table, {move.command}}});
  statement.writes = true;
  std::string message;
  ByteWriter out(message);
  statement.write(out);
  out.fixed(request);
  out.string(move.cluster);
  out.string(statement.sql);
  return message;
}

std::string ask(Nodes& nodes, const std::string& node, std::string_view message, const Execution& execution) {
  try {
    const std::unique_ptr<OutgoingCall> call = nodes.call(node, kMovePath, {.execution = &execution});
    call->send_last(message);
    return receive_next(*call);
  } catch (const PeerFailure&) {
    nodes.note_failure(node);
    throw;
  }
}

// Another replica may well do what this one could not, and a move is safe to repeat.
bool is_own_trouble(const Error& error) {
  return dynamic_cast<const PeerFailure*>(&error) || error.code() == ErrorCode::TABLE_IS_READ_ONLY ||
         error.code() == ErrorCode::UNKNOWN_TABLE;
}

void check_form(std::span<const ast::AlterCommand> commands, const QueryContext& context) {
  if (commands.size() > 1 || !context.ddl_record.empty()) {
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "A move to another shard cannot share a statement, or run ON CLUSTER. Send it by itself to one node.");
  }
  if (commands[0].from_shard == commands[0].to_shard)
    throw Error(ErrorCode::BAD_ARGUMENTS, "FROM SHARD and TO SHARD name the same shard.");
}

}  // namespace

bool moves_partition(std::span<const ast::AlterCommand> commands) {
  return std::ranges::count(commands, Kind::move_to_shard, &ast::AlterCommand::kind) > 0;
}

void move_partition(const DistributedTable& table, std::span<const ast::AlterCommand> commands, Service& service,
                    const QueryContext& context) {
  check_form(commands, context);
  const Cluster cluster = service.cluster(table.arguments().cluster);
  const PartitionMove move{cluster.name, table.arguments().table, commands[0]};
  const Shard& source = shard_numbered(cluster, move.command.from_shard);
  shard_numbered(cluster, move.command.to_shard);
  const RemoteStatement statement = RemoteStatement::through(table.name(context), context);

  std::optional<Error> failure;
  for (const std::string& node : service.nodes().replicas_to_try(source, context.settings)) {
    try {
      if (ask(service.nodes(), node, encode(Request::move, move, statement), context.execution) == kDone) return;
    } catch (Error& error) {
      error.add_place(fmt::format("Shard {} on {}", source.number, node));
      if (!is_own_trouble(error)) throw;
      failure = error;
    }
  }
  if (failure) {
    throw Error(failure->code(),
                "No replica could make the move. If it had begun, queries over the shards fail until you repeat the "
                "statement. {}",
                failure->message());
  }
  ask(service.nodes(), source.replicas.front(), encode(Request::give_up, move, statement), context.execution);
  throw Error(ErrorCode::NO_SUCH_DATA_PART,
              "An earlier move from shard {} was cut off, and its detached parts have since been attached, dropped or "
              "lost, so it is given up. Count the rows on both shards, and then repeat this statement.",
              source.number);
}

void serve_move(IncomingCall& call, Service& service, StatementHost& host) {
  const std::string message = receive_next(call);
  ByteReader in(message);
  const RemoteStatement statement = RemoteStatement::read(in);
  const auto request = in.fixed<Request>();
  const std::string cluster(in.string());
  const auto alter = std::get<ast::Alter>(parse_statement(in.string()).node);
  VARVE_ASSERT(alter.commands.size() == 1 && moves_partition(alter.commands));
  const PartitionMove move{cluster, alter.table, alter.commands[0]};
  host.run(statement, call, [&](const QueryContext& context) {
    if (request == Request::give_up) give_up_departures(move, context);
    call.send_last(request == Request::give_up || hand_over(move, service, context) ? kDone : kLacksParts);
  });
}

}  // namespace varve::shards
