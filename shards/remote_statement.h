// shards/remote_statement.h: how a statement goes on at a shard: as the same user, with the same settings and limits.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/io/bytes.h"

namespace varve {
class IncomingCall;
struct QueryContext;
struct Settings;
}  // namespace varve

namespace varve::shards {

struct RemoteStatement {
  // The statement of `context`, on its way through `table`, which is the name of a Distributed table or the like.
  // Throws TOO_LARGE_DISTRIBUTED_DEPTH if it has come through that table of this node before.
  static RemoteStatement through(const std::string& table, const QueryContext& context);

  // Starts with the version of all that nodes say about shards. read() throws UNKNOWN_FORMAT_VERSION for another.
  void write(ByteWriter& out) const;
  static RemoteStatement read(ByteReader& in);

  void apply_settings(Settings& target) const;

  std::string initial_query_id;
  std::string user;
  std::string acting_user;  // See query/access/rights.h.
  std::string database;
  std::vector<std::pair<std::string, std::string>> settings;  // Those that are not at their defaults.
  std::vector<std::string> route;                             // Becomes QueryContext::distributed_route.

  std::string sql;  // What the shard's system.processes shows. It is not run.
  bool writes = false;
  bool only_asks = false;  // A question while the statement is planned, which is left out of the query log.
};

// What the server does for another node's statement.
class StatementHost {
 public:
  virtual ~StatementHost() = default;

  // Runs `work` on this thread, listed in system.processes and within the user's rights and the statement's limits.
  // It is cancelled if the caller hangs up.
  virtual void run(const RemoteStatement& statement, IncomingCall& call,
                   const std::function<void(QueryContext&)>& work) = 0;
};

}  // namespace varve::shards
