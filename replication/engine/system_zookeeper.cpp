// system.zookeeper: the children of the znodes that the query's condition on `path` names.
#include <algorithm>
#include <set>

#include "expr/value_set.h"
#include "query/table/chunk_table.h"
#include "replication/engine/system_tables.h"
#include "replication/node/node.h"

namespace varve {
namespace {

using namespace std::chrono_literals;
using Row = std::vector<Value>;
using Paths = std::set<std::string>;

constexpr auto kConnectionPatience = 3s;

// The only values of the column `path` for which `condition` can hold, if it says.
std::optional<Paths> named_paths(const Expression& condition, ColumnId path) {
  if (!condition.is_call()) return std::nullopt;
  const Expressions& arguments = condition.arguments();
  if (condition.is_call("and") || condition.is_call("or")) {
    Paths all;
    for (const ExpressionPtr& argument : arguments) {
      std::optional<Paths> some = named_paths(*argument, path);
      if (some.has_value() == condition.is_call("and")) return some;
      if (some) all.merge(*some);
    }
    return condition.is_call("or") ? std::optional(all) : std::nullopt;
  }
  if (arguments.empty() || !arguments[0]->is_column() || arguments[0]->column_id() != path) return std::nullopt;
  if (condition.is_call("equals") && arguments[1]->is_constant() && arguments[1]->value().is<std::string>()) {
    return Paths{arguments[1]->value().string()};
  }
  if (!condition.is_call("in") || condition.set() == nullptr) return std::nullopt;
  const Vector members = condition.set()->members();
  Paths paths;
  for (size_t i = 0; i < members.size(); ++i) paths.insert(members.value(i).string());
  return paths;
}

Paths required_paths(const TableScan& request) {
  if (request.filter && request.filter->is_constant() && request.filter->value() == Value(0)) return {};
  for (const WantedColumn& column : request.columns) {
    if (column.name != "path" || !request.filter) continue;
    if (std::optional<Paths> paths = named_paths(*request.filter, column.id)) return std::move(*paths);
  }
  throw Error(
      ErrorCode::BAD_ARGUMENTS,
      "A query of system.zookeeper needs a condition such as WHERE path = '/clickhouse' or WHERE path IN (...).");
}

Task<> add_children(Coordinator& coordinator, const std::string& path, std::vector<Row>& rows) {
  const std::string parent = normalize_znode_path(path.empty() ? "/" : path);
  const auto names = co_await coordinator.children(parent);
  if (!names) co_return;
  std::vector<std::string> children;
  for (const std::string& name : *names) children.push_back(fmt::format("{}/{}", parent == "/" ? "" : parent, name));
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, std::move(children));
  for (size_t i = 0; i < znodes.size(); ++i) {
    if (!znodes[i]) continue;
    const ZnodeStat& stat = znodes[i]->stat;
    rows.push_back({(*names)[i], znodes[i]->data, path, stat.created_zxid, stat.modified_zxid,
                    static_cast<uint32_t>(stat.created_ms / 1000), static_cast<uint32_t>(stat.modified_ms / 1000),
                    stat.version, stat.children_version, stat.acl_version, stat.ephemeral_owner, stat.data_bytes,
                    stat.child_count, stat.children_zxid});
  }
}

Task<std::vector<Row>> read_rows(Coordinator& coordinator, const Paths& paths) {
  co_await await_session(coordinator, kConnectionPatience);
  std::vector<Row> rows;
  for (const std::string& path : paths) co_await add_children(coordinator, path, rows);
  co_return rows;
}

class ZooKeeperRows final : public ChunkTable {
 public:
  ZooKeeperRows(Node& node, const Columns& columns)
      : ChunkTable("SystemZooKeeper", columns, "The children of a znode in ZooKeeper."), node_(node) {}

 private:
  std::vector<Chunk> read(const TableScan& request, const QueryContext& context) const override {
    const Paths paths = required_paths(request);
    return to_chunks(node_.scope.block_on(read_rows(node_.coordinator(), paths), &context.execution));
  }

  Node& node_;
};

}  // namespace

TablePtr make_zookeeper_table(Node& node) {
  const Columns columns{
      {"name", TypeId::string},       {"value", TypeId::string},         {"path", TypeId::string},
      {"czxid", TypeId::int64},       {"mzxid", TypeId::int64},          {"ctime", TypeId::datetime},
      {"mtime", TypeId::datetime},    {"version", TypeId::int32},        {"cversion", TypeId::int32},
      {"aversion", TypeId::int32},    {"ephemeralOwner", TypeId::int64}, {"dataLength", TypeId::int32},
      {"numChildren", TypeId::int32}, {"pzxid", TypeId::int64}};
  return std::make_shared<ZooKeeperRows>(node, columns);
}

}  // namespace varve
