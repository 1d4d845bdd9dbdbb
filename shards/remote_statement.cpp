#include "shards/remote_statement.h"

#include <algorithm>

#include "config/changed_settings.h"
#include "core/error.h"
#include "core/text/strings.h"
#include "query/access/rights.h"
#include "query/table/context.h"

namespace varve::shards {
namespace {

constexpr uint64_t kShardProtocolVersion = 1;
constexpr size_t kLongestRoute = 5;

std::vector<std::string> extend_route(std::vector<std::string> route, std::string stop) {
  const bool is_loop = std::ranges::count(route, stop) > 0;
  route.push_back(std::move(stop));
  if (!is_loop && route.size() <= kLongestRoute) return route;
  throw Error(ErrorCode::TOO_LARGE_DISTRIBUTED_DEPTH,
              "Distributed tables {}: {}. Point the last of them at a table that stores rows.",
              is_loop ? "lead to each other in a loop" : fmt::format("are nested more than {} deep", kLongestRoute),
              join(route, ", then "));
}

}  // namespace

RemoteStatement RemoteStatement::through(const std::string& table, const QueryContext& context) {
  const FunctionContext& functions = context.functions;
  return {.initial_query_id = functions.query_id,
          .user = functions.user,
          .acting_user = varve::acting_user(context),
          .database = functions.database,
          .settings = changed_settings(context.settings),
          .route = extend_route(context.distributed_route, fmt::format("{} on {}", table, functions.host_name))};
}

void RemoteStatement::write(ByteWriter& out) const {
  out.varint(kShardProtocolVersion);
  for (const std::string* text : {&initial_query_id, &user, &acting_user, &database, &sql}) out.string(*text);
  out.varint(writes);
  out.varint(only_asks);
  out.varint(settings.size());
  for (const auto& [name, value] : settings) {
    out.string(name);
    out.string(value);
  }
  out.varint(route.size());
  for (const std::string& stop : route) out.string(stop);
}

RemoteStatement RemoteStatement::read(ByteReader& in) {
  if (const uint64_t version = in.varint(); version != kShardProtocolVersion) {
    throw Error(ErrorCode::UNKNOWN_FORMAT_VERSION,
                "The request is in version {} of the shard protocol, and this node speaks version {}. Run the same "
                "release on all nodes.",
                version, kShardProtocolVersion);
  }
  RemoteStatement statement;
  for (std::string* text :
       {&statement.initial_query_id, &statement.user, &statement.acting_user, &statement.database, &statement.sql})
    *text = in.string();
  statement.writes = in.varint() != 0;
  statement.only_asks = in.varint() != 0;
  statement.settings.resize(in.count());
  for (auto& [name, value] : statement.settings) {
    name = in.string();
    value = in.string();
  }
  statement.route.resize(in.count());
  for (std::string& stop : statement.route) stop = in.string();
  return statement;
}

// The initiator has checked that they may be changed, so readonly comes into force only afterwards.
void RemoteStatement::apply_settings(Settings& target) const {
  uint64_t readonly = std::exchange(target.readonly, 0);
  for (const auto& [name, value] : settings) {
    target.set(name, value);
    if (target.readonly != 0) readonly = std::exchange(target.readonly, 0);
  }
  target.readonly = readonly;
}

}  // namespace varve::shards
